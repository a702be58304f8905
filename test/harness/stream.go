package harness

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Message is one Server-Sent Event.
type Message struct{ ID, Type, Data string }

// Stream is an open event stream that is read as fast as it comes.
type Stream struct {
	t      testing.TB
	body   io.ReadCloser
	opened chan struct{}

	mu       sync.Mutex
	messages []Message
	comments int
	lastID   string
	ended    bool
}

// Stream opens /v1/events/stream with a query, and waits until it has started.
func (c *Client) Stream(query string) *Stream {
	c.t.Helper()
	request, err := c.NewRequest(http.MethodGet, "/v1/events/stream?"+query, nil)
	require.NoError(c.t, err)
	return OpenStream(c.t, request)
}

// OpenStream is Client.Stream for any request, such as one to a proxy.
func OpenStream(t testing.TB, request *http.Request) *Stream {
	t.Helper()
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(t.Context()))
	require.NoError(t, err)
	return ReadStream(t, response)
}

// ReadStream starts reading a response that is a stream.
func ReadStream(t testing.TB, response *http.Response) *Stream {
	t.Helper()
	s := &Stream{t: t, body: response.Body, opened: make(chan struct{})}
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	go s.read()
	select {
	case <-s.opened:
	case <-time.After(Patience):
		t.Fatal("the stream did not open")
	}
	return s
}

func (s *Stream) read() {
	defer s.body.Close()
	lines := bufio.NewReader(s.body)
	var message Message
	for comment := false; ; {
		line, err := lines.ReadString('\n')
		field, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		s.mu.Lock()
		switch {
		case err != nil:
			s.ended = true
			s.mu.Unlock()
			return
		case line == "\n":
			if message.ID != "" {
				s.lastID = message.ID
			}
			if message.Data != "" {
				s.messages = append(s.messages, message)
			} else if comment {
				if s.comments++; s.comments == 1 {
					close(s.opened)
				}
			}
			message, comment = Message{}, false
		case field == "":
			comment = true
		case field == "id":
			message.ID = value
		case field == "event":
			message.Type = value
		case field == "data":
			message.Data = value
		}
		s.mu.Unlock()
	}
}

// Messages returns what has come so far.
func (s *Stream) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// LastID is the id that a client would resume from.
func (s *Stream) LastID() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastID
}

// Comments counts the opening and the keep-alives.
func (s *Stream) Comments() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.comments
}

// Wait returns the ids of the events so far, once there are at least count.
func (s *Stream) Wait(count int) (ids []string) {
	s.t.Helper()
	WaitFor(s.t, "events on the stream", func() bool { return len(s.Messages()) >= count })
	for _, message := range s.Messages() {
		ids = append(ids, message.ID)
	}
	return ids
}

// WaitForEnd returns the id that a client would resume from.
func (s *Stream) WaitForEnd() string {
	s.t.Helper()
	WaitFor(s.t, "the stream to end", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.ended
	})
	return s.lastID
}

// Close hangs up, and returns the id that a client would resume from.
func (s *Stream) Close() string {
	s.t.Helper()
	s.body.Close()
	return s.WaitForEnd()
}

// APIOf is API on another of the cluster's nodes.
func (c *Cluster) APIOf(node *Node) *Client { return newClient(c.t, node).In(c.Org, "test") }
