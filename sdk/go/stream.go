package hooklog

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// StreamOptions say which events to stream. By default it is all of them, from now on.
type StreamOptions struct {
	Types []string  // such as invoice.paid or invoice.*
	After string    // resume after an event's id, or a cursor from OnCursor
	Since time.Time // leave out earlier events; without After, go back to this time

	// MaxSilence is how long a link may be quiet before it counts as dead. Hooklog
	// writes at least every 15 seconds. The default is 25.
	MaxSilence time.Duration

	OnConnect    func()      // called each time the stream opens
	OnDisconnect func(error) // called each time it breaks or fails to open, before the next try
	// OnCursor is given a place to resume from when no event's id is recent. Store it as
	// you store those ids, or a quiet month leaves you with one that has left retention.
	OnCursor func(cursor string)
}

const defaultMaxSilence = 25 * time.Second

// Stream yields events in log order, with no gap and no repeat, and reconnects
// for as long as it takes. It ends with one error: the context's, or a refusal
// that retrying cannot mend, such as a revoked key or an expired cursor.
func (c *Client) Stream(ctx context.Context, options StreamOptions) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		s := stream{client: c, StreamOptions: options, cursor: options.After, yield: yield}
		if err := s.run(ctx); !errors.Is(err, errStopped) {
			yield(Event{}, err)
		}
	}
}

var (
	errStopped = errors.New("the loop over the stream ended")
	errRewound = errors.New("the cursor moved back")
)

type stream struct {
	StreamOptions
	client   *Client
	yield    func(Event, error) bool
	cursor   string
	failures int // since the server last wrote
}

func (s *stream) query() url.Values {
	if len(s.Types) == 0 {
		return url.Values{}
	}
	return url.Values{"types": {strings.Join(s.Types, ",")}}
}

func (s *stream) run(ctx context.Context) error {
	request, err := s.client.prepare(Request{Method: http.MethodGet, Path: "/v1/events/stream", Query: s.query()})
	if err != nil {
		return err
	}
	for {
		err := s.connect(ctx, request)
		switch {
		case errors.Is(err, errRewound):
			continue
		case errors.Is(err, errStopped), !transient(err):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case s.OnDisconnect != nil:
			s.OnDisconnect(err)
		}
		if !sleep(ctx, pause(s.failures, err)) {
			return ctx.Err()
		}
		s.failures++
	}
}

// connect reads one connection until it fails.
func (s *stream) connect(ctx context.Context, request *http.Request) error {
	link, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	limit := cmp.Or(s.MaxSilence, defaultMaxSilence)
	watchdog := time.AfterFunc(limit, func() { cut(fmt.Errorf("nothing heard from Hooklog for %s", limit)) })
	defer watchdog.Stop()

	request = request.Clone(link)
	request.Header.Set("Accept", "text/event-stream")
	if s.cursor != "" {
		request.Header.Set("Last-Event-ID", s.cursor)
	}
	response, err := s.client.send(link, request)
	if err != nil {
		return cmp.Or(context.Cause(link), err)
	}
	defer response.Body.Close()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return &Error{Status: response.StatusCode, Detail: "the answer is not Hooklog's event stream"}
	}
	return s.read(ctx, bufio.NewReader(watched{response.Body, watchdog, limit}))
}

// read parses server-sent events. One that is cut short is dropped, and comes again after the cursor.
func (s *stream) read(ctx context.Context, lines *bufio.Reader) error {
	var id string
	var data []byte
	for announced := false; ; {
		// Until there is a cursor, a reconnection could miss an event.
		if !announced && s.cursor != "" && s.OnConnect != nil {
			announced = true
			s.OnConnect()
		}
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return errors.New("the server ended the stream")
		} else if err != nil {
			return err
		}
		s.failures = 0
		line = bytes.TrimRight(line, "\r\n")
		name, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case string(name) == "id":
			id = string(value)
		case string(name) == "data":
			data = append(data, value...)
		case len(line) == 0 && id != "":
			if err := s.dispatch(ctx, id, data); err != nil {
				return err
			}
			id, data = "", nil
		}
	}
}

// dispatch handles one message: an event, or a cursor alone.
func (s *stream) dispatch(ctx context.Context, id string, data []byte) error {
	if s.cursor == "" && !s.Since.IsZero() {
		// Looking back only now that the stream's own start is known leaves no gap between the two.
		if err := s.rewind(ctx); err != nil {
			return err
		}
	}
	if data == nil {
		if s.cursor = id; s.OnCursor != nil {
			s.OnCursor(id)
		}
		return nil
	}
	var event Event
	if err := decodeAnswer(data, &event); err != nil {
		return &Error{Status: http.StatusOK, Detail: err.Error()}
	}
	return s.deliver(event)
}

// rewind goes back to the first event since s.Since, if there is one.
func (s *stream) rewind(ctx context.Context) error {
	query := s.query()
	query.Set("since", s.Since.UTC().Format(time.RFC3339Nano))
	query.Set("order", "asc")
	query.Set("limit", "1")
	var page struct{ Data []Event }
	if err := s.client.Do(ctx, Request{Method: http.MethodGet, Path: "/v1/events", Query: query}, &page); err != nil || len(page.Data) == 0 {
		return err
	}
	return cmp.Or(s.deliver(page.Data[0]), errRewound)
}

func (s *stream) deliver(event Event) error {
	s.cursor = event.ID
	// An event emitted in a long transaction is logged after younger ones.
	if !event.CreatedAt.Before(s.Since) && !s.yield(event, nil) {
		return errStopped
	}
	return nil
}

// watched runs a timer only while it waits to read, so that a slow consumer is not taken for a dead link.
type watched struct {
	reader   io.Reader
	watchdog *time.Timer
	limit    time.Duration
}

func (w watched) Read(buffer []byte) (int, error) {
	w.watchdog.Reset(w.limit)
	defer w.watchdog.Stop()
	return w.reader.Read(buffer)
}
