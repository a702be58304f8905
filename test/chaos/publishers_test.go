package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/test/harness"
)

const (
	publisherCount = 24
	// publisherPatience is how long a publisher waits for one answer, from a frozen node for one.
	publisherPatience = 3 * time.Second
)

var eventTypes = []string{"invoice.paid", "invoice.voided"}

// publishers make events through REST and SQL, and record what they were told.
type publishers struct {
	run *run

	mu        sync.Mutex
	publishes map[token]publish
	owed      int // deliveries, of the accepted events
}

// draft is a publish under way.
type draft struct {
	token token
	publish
}

func (d draft) data() string {
	return fmt.Sprintf(`{"token":%d,"padding":%q}`, d.token, strings.Repeat("x", 200))
}

// publishUntil keeps to a rate of deliveries a second, catching up after each fault, until enough says to stop.
func (ps *publishers) publishUntil(ctx context.Context, rate float64, enough func(owed int) bool) {
	began := time.Now()
	var all sync.WaitGroup
	for range publisherCount {
		all.Go(func() {
			var application application
			defer application.close()
			for ctx.Err() == nil && !enough(ps.deliveriesOwed()) {
				if float64(ps.deliveriesOwed()) > rate*time.Since(began).Seconds() {
					time.Sleep(20 * time.Millisecond)
					continue
				}
				switch way := rand.IntN(10); {
				case way < 3:
					ps.postOnce(ctx, ps.draft(1)[0])
				case way < 6:
					ps.postUntilAccepted(ctx, ps.draft(1+rand.IntN(20)))
				default:
					ps.emit(ctx, &application, ps.draft(1+rand.IntN(10)), way == 9)
				}
			}
		})
	}
	all.Wait()
}

func (ps *publishers) deliveriesOwed() int {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.owed
}

// draft records some events of one org as unanswered, before anything is sent.
func (ps *publishers) draft(count int) []draft {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	org, drafts := orgs[rand.IntN(len(orgs))], make([]draft, count)
	for i := range drafts {
		drafts[i] = draft{len(ps.publishes) + 1, publish{org: org, eventType: eventTypes[rand.IntN(len(eventTypes))]}}
		ps.publishes[drafts[i].token] = drafts[i].publish
	}
	return drafts
}

func (ps *publishers) settle(d draft, fate fate, id string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	d.fate, d.id = fate, id
	ps.publishes[d.token] = d.publish
	for _, s := range ps.run.subscriptions {
		if fate == accepted && s.wants(d.publish) {
			ps.owed++
		}
	}
}

func (ps *publishers) postOnce(ctx context.Context, d draft) {
	var event struct{ ID string }
	if ps.post(ctx, "/v1/events", d.org, harness.EventBody(d.eventType, d.data()), "", &event) {
		ps.settle(d, accepted, event.ID)
	}
}

func (ps *publishers) postUntilAccepted(ctx context.Context, drafts []draft) {
	var bodies []string
	for _, d := range drafts {
		bodies = append(bodies, harness.EventBody(d.eventType, d.data()))
	}
	var list struct{ Data []struct{ ID string } }
	for !ps.post(ctx, "/v1/events/batch", drafts[0].org, harness.BatchBody(bodies...), strconv.Itoa(drafts[0].token), &list) {
		if ctx.Err() != nil {
			return
		}
	}
	for i, event := range list.Data {
		ps.settle(drafts[i], accepted, event.ID)
	}
}

// post reports whether a node accepted the request. No fault excuses a refusal other than 503.
func (ps *publishers) post(ctx context.Context, path, org, body, key string, answer any) bool {
	ctx, cancel := context.WithTimeout(ctx, publisherPatience)
	defer cancel()
	if response, err := ps.run.call(ctx, http.MethodPost, path, org, body, "Idempotency-Key", key); err == nil {
		defer response.Body.Close()
		if response.StatusCode == http.StatusCreated {
			return json.NewDecoder(response.Body).Decode(answer) == nil
		}
		if response.StatusCode != http.StatusServiceUnavailable {
			ps.run.t.Errorf("POST %s answered %s", path, response.Status)
		}
	}
	time.Sleep(50 * time.Millisecond)
	return false
}

// application is one publisher's connection to the database.
type application struct{ conn *pgx.Conn }

func (a *application) close() {
	if a.conn != nil {
		_ = a.conn.Close(context.Background())
		a.conn = nil
	}
}

// emit runs one transaction. It is never cancelled, since Postgres then reports
// as a success a commit that the synchronous standby has not confirmed.
func (ps *publishers) emit(ctx context.Context, a *application, drafts []draft, rollBack bool) {
	ids, err := a.begin(ctx, ps.run.databaseURL, drafts)
	fate, end := accepted, "COMMIT"
	if rollBack || err != nil { // with no COMMIT sent, a failure is as good as a rollback
		fate, end = rolledBack, "ROLLBACK"
	}
	if err == nil {
		time.Sleep(rand.N(10 * time.Millisecond)) // so that transactions commit out of order
		_, err = a.conn.Exec(ctx, end)
	}
	if err != nil {
		a.close()
		time.Sleep(50 * time.Millisecond)
	}
	if err == nil || fate == rolledBack {
		for i, d := range drafts {
			ps.settle(d, fate, ids[i])
		}
	}
}

func (a *application) begin(ctx context.Context, url string, drafts []draft) (ids []string, err error) {
	ids = make([]string, len(drafts))
	if a.conn == nil {
		if a.conn, err = pgx.Connect(ctx, url+"&target_session_attrs=read-write"); err != nil {
			return ids, err
		}
	}
	batch := new(pgx.Batch)
	batch.Queue(`BEGIN`)
	for i, d := range drafts {
		batch.Queue(`SELECT hooklog.emit($1, 'test', $2, $3::text)`, d.org, d.eventType, d.data()).
			QueryRow(func(row pgx.Row) error { return row.Scan(&ids[i]) })
	}
	return ids, a.conn.SendBatch(ctx, batch).Close()
}
