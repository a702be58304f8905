package service

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// StreamParams choose what a stream carries, and where it starts.
type StreamParams struct {
	Types         string `query:"types" example:"invoice.*" doc:"Comma-separated types, with wildcards."`
	StartingAfter string `query:"starting_after" doc:"An event's id, or any id that a stream gave. Without one the stream starts now."`
	LastEventID   string `header:"Last-Event-ID" doc:"Like starting_after, and wins over it. EventSource sends it on reconnecting."`
	CursorEvents  bool   `query:"cursor_events" doc:"Send cursors as events of type hooklog:cursor, for clients that ignore an id with no data."`
}

// Stream is an open feed of events. It is for one goroutine, which must Close it.
type Stream struct {
	// CursorEvents is as the caller asked.
	CursorEvents bool

	service *Service
	caller  Caller
	tail    *projections.Tail
	resume  domain.Position // where the client would resume
	untold  bool            // it has yet to be given an id for that
}

// openStreams are a node's streams, by the key that opened them and the org that they are of.
type openStreams struct {
	watching sync.Once
	mu       sync.Mutex
	byKey    map[streamKey]map[*Stream]bool
}

type streamKey struct{ key, org string }

// Stream opens a feed of the events in the caller's scope.
func (s *Service) Stream(ctx context.Context, c Caller, params StreamParams) (*Stream, error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return nil, err
	}
	types, err := domain.ParsePatterns("types", strings.Split(params.Types, ","))
	if err != nil {
		return nil, err
	}
	stream, after := &Stream{CursorEvents: params.CursorEvents, service: s, caller: c}, s.Ledger.Position()
	if id := cmp.Or(params.LastEventID, params.StartingAfter); id == "" {
		if stream.resume, err = s.ownPlace(ctx, c, after); err != nil {
			return nil, err
		}
		stream.untold = true
	} else {
		if after, err = s.resumeAfter(ctx, c, id); err != nil {
			return nil, domain.Within("starting_after", err)
		}
		if s.directory().Expired(after) { // even if its own event is still owed, later ones have gone
			return nil, domain.Within("starting_after", errCursorExpired())
		}
		stream.resume = after
	}

	s.streams.watching.Do(func() {
		s.streams.byKey = map[streamKey]map[*Stream]bool{}
		s.Ledger.Subscribe(s.streams.notice)
	})
	stream.tail = s.Ledger.Tail(c.Scope, types, max(after, s.historyStart(c)))
	if !s.streams.add(stream) {
		stream.tail.Close()
		return nil, domain.Refuse(domain.Overloaded, "too_many_streams", "",
			"a key may have %d streams of one org open on a node: close some, or share one", domain.MaxStreamsPerKey)
	}
	return stream, nil
}

// ownPlace is as good as head for the caller to resume from, and does not tell when other orgs last published.
func (s *Service) ownPlace(ctx context.Context, c Caller, head domain.Position) (domain.Position, error) {
	today := projections.EventFilter{Scope: c.Scope, From: head.Day(), Before: head + 1}
	newest, _, err := projections.ListEventHeaders(ctx, s.reads(), today, 0, projections.Page{Limit: 1})
	if err != nil || len(newest) == 0 {
		return head.Day(), err
	}
	return newest[0].Position, nil
}

// resumeAfter finds the position that an id stands for.
func (s *Service) resumeAfter(ctx context.Context, c Caller, id string) (domain.Position, error) {
	if position, ok := domain.ParseCursorID(id); ok {
		return position, nil
	}
	event, err := s.Ledger.FindEvent(ctx, domain.Scope{}, id)
	refusal, _ := errors.AsType[*domain.Error](err)
	switch {
	case refusal != nil && domain.IsID(domain.EventPrefix, id):
		return 0, errCursorExpired()
	case err != nil:
		return 0, err
	case !c.Covers(event.Scope):
		return 0, domain.NotFound("event", id)
	default:
		return event.Position, nil
	}
}

func errCursorExpired() error {
	return domain.Refuse(domain.Gone, "cursor_expired", "",
		"that place is no longer in the log, so events may have been missed: list what remains with order=asc, or start again without it")
}

// Next returns the next event. If none comes within wait it returns nil; it ends with an error.
func (st *Stream) Next(ctx context.Context, wait time.Duration) (*domain.Event, error) {
	for deadline := time.Now().Add(wait); ; {
		event, err := st.tail.Next(ctx)
		if err == nil && event != nil {
			err = st.service.Ledger.Confirm(ctx) // no event goes to a key that may have been revoked
		}
		if err := cmp.Or(err, st.checkKey()); err != nil {
			return nil, err
		}
		if event != nil {
			st.resume = event.Position
		}
		if event != nil || time.Until(deadline) <= 0 {
			return event, nil
		}
		if !st.tail.Ready.Wait(ctx, time.Until(deadline)) {
			return nil, ctx.Err()
		}
	}
}

// NewCursor is an id to resume from, if the client needs one: it has none, or one from an earlier day
// that would leave retention while its org is quiet. Retention goes by whole days, so one a day is enough.
func (st *Stream) NewCursor() (id string, needed bool) {
	if day := st.tail.Cursor().Day(); day > st.resume {
		st.resume, st.untold = day, true
	}
	needed, st.untold = st.untold, false
	return domain.CursorID(st.resume), needed
}

func (st *Stream) checkKey() error {
	if key := projections.Find[*domain.Key](st.service.directory(), st.caller.KeyID); key != nil && key.Deleted {
		return domain.Refuse(domain.Unauthenticated, "invalid_key", "", "this key has been revoked")
	}
	return nil
}

// Close ends the stream.
func (st *Stream) Close() {
	st.tail.Close()
	open := &st.service.streams
	open.mu.Lock()
	defer open.mu.Unlock()
	if delete(open.byKey[st.key()], st); len(open.byKey[st.key()]) == 0 {
		delete(open.byKey, st.key())
	}
}

func (st *Stream) key() streamKey { return streamKey{st.caller.KeyID, st.caller.Org} }

func (o *openStreams) add(stream *Stream) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	key := stream.key()
	if len(o.byKey[key]) >= domain.MaxStreamsPerKey {
		return false
	}
	if o.byKey[key] == nil {
		o.byKey[key] = map[*Stream]bool{}
	}
	o.byKey[key][stream] = true
	return true
}

// notice wakes the streams of a revoked key, so that they end without waiting for an event.
func (o *openStreams) notice(update *projections.Update) {
	for _, object := range update.Objects {
		if object.Kind() != domain.KindKey || !object.Base().Deleted {
			continue
		}
		o.mu.Lock()
		for key, streams := range o.byKey {
			for stream := range streams {
				if key.key == object.Base().ID {
					stream.tail.Ready.Raise()
				}
			}
		}
		o.mu.Unlock()
	}
}
