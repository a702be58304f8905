package chaos

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hooklog/hooklog/test/harness"
)

// sight reads an event. A body that is none gives a sighting that matches nothing.
func sight(body []byte) sighting {
	var event struct {
		ID       string
		Sequence int
		Data     struct{ Object struct{ Token token } }
	}
	_ = json.Unmarshal(body, &event)
	return sighting{id: event.ID, token: event.Data.Object.Token, sequence: event.Sequence, checksum: checksum(body)}
}

// receivers is every endpoint's server: the path is the index of a subscription.
type receivers struct {
	mu       sync.Mutex
	receipts map[pair]receipt
}

func (rs *receivers) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender died mid-request
	}
	endpoint, _ := strconv.Atoi(request.URL.Path[1:])
	seen := sight(body)
	got, luck := pair{seen.id, endpoint}, rand.IntN(1000)

	rs.mu.Lock()
	r, again := rs.receipts[got]
	r.changed, r.sighting = r.changed || again && r.sighting != seen, seen
	reply := harness.OK
	switch {
	case (seen.token+endpoint)%499 == 0: // the same every time, so that it ends as a dead letter
		r.refused++
		reply = harness.Status(http.StatusBadRequest)
	case luck < 15:
		r.failed++
		reply = harness.Status(http.StatusServiceUnavailable)
	case luck < 20:
		r.failed++
		reply = harness.HangUp
	default:
		r.acknowledged++
	}
	rs.receipts[got] = r
	rs.mu.Unlock()

	if luck >= 990 {
		time.Sleep(100 * time.Millisecond)
	}
	reply(w, request)
}

// streamReader follows one org's stream from its first event, and resumes on any node when it breaks.
type streamReader struct {
	mu   sync.Mutex
	seen []sighting
}

// quietLimit is how long a reader stays with a node that sends nothing, since it may be frozen.
const quietLimit = 3 * time.Second

func (s *streamReader) follow(ctx context.Context, r *run, org string) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		s.readUntilBroken(ctx, r, org)
	}
}

func (s *streamReader) readUntilBroken(ctx context.Context, r *run, org string) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	quiet := time.AfterFunc(quietLimit, hangUp)
	defer quiet.Stop()
	response, err := r.call(ctx, http.MethodGet, "/v1/events/stream", org, "", "Last-Event-ID", s.last().id)
	if err != nil {
		return
	}
	defer response.Body.Close()

	for lines := bufio.NewReader(response.Body); ; quiet.Reset(quietLimit) {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
			s.mu.Lock()
			s.seen = append(s.seen, sight(bytes.TrimSpace(data)))
			s.mu.Unlock()
		}
	}
}

func (s *streamReader) last() sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[len(s.seen)-1]
}
