package projections

import (
	"context"
	"errors"
	"sync"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

const (
	// tailBuffer is how many events a Tail may fall behind before it reads the log for itself.
	tailBuffer = 1000
	// tailPrefetchBytes is how far ahead of its reader a Tail loads bodies.
	tailPrefetchBytes = 256 << 10
)

// ErrOvertaken ends a Tail that was so far behind that retention took events which it had yet to read.
var ErrOvertaken = errors.New("retention has overtaken the reader")

// tails hands each event that the node learns of to the Tails that want it.
type tails struct {
	mu      sync.Mutex // also guards every Tail's announced and behind
	byScope map[domain.Scope]map[*Tail]bool
	through domain.Position // every event up to here has been handed out
}

// Tail reads events in log order as they come, with no gap and no repeat. All
// of a node's Tails share its one read of the log, and hold no connection. A
// slow one holds nobody up: it is only marked as behind. It is for one goroutine.
type Tail struct {
	// Ready is raised when Next may have an event.
	Ready store.Signal

	ledger *Ledger
	filter EventFilter
	cursor domain.Position // nothing up to here is still to be returned
	next   []*domain.Event // without their bodies
	loaded int             // how many of next have been prefetched

	announced []*domain.Event
	behind    bool
}

// Tail starts after a position. Close it when done.
func (l *Ledger) Tail(scope domain.Scope, types domain.Patterns, after domain.Position) *Tail {
	t := &Tail{Ready: store.NewSignal(), ledger: l, filter: EventFilter{Scope: scope, Types: types}, cursor: after}
	l.mu.Lock() // so that no update falls between the position and the subscription
	defer l.mu.Unlock()
	l.tails.mu.Lock()
	defer l.tails.mu.Unlock()
	t.behind = after < l.position
	if l.tails.byScope[scope] == nil {
		l.tails.byScope[scope] = map[*Tail]bool{}
	}
	l.tails.byScope[scope][t] = true
	return t
}

// Close ends the subscription.
func (t *Tail) Close() {
	tails := &t.ledger.tails
	tails.mu.Lock()
	defer tails.mu.Unlock()
	if delete(tails.byScope[t.filter.Scope], t); len(tails.byScope[t.filter.Scope]) == 0 {
		delete(tails.byScope, t.filter.Scope)
	}
}

func (ts *tails) notice(update *Update) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.through = update.Through; len(ts.byScope) == 0 {
		return
	}
	if update.Reset {
		for _, scoped := range ts.byScope {
			for t := range scoped {
				t.announced, t.behind = nil, true
				t.Ready.Raise()
			}
		}
	}
	for _, event := range update.Events {
		var header *domain.Event // a stalled Tail must not keep bodies alive
		for _, scope := range []domain.Scope{event.Scope, {Org: event.Org}, {Mode: event.Mode}, {}} {
			for t := range ts.byScope[scope] {
				if t.behind || !t.filter.Types.Match(event.Type) {
					continue
				}
				if header == nil {
					header = &domain.Event{Position: event.Position, Size: event.Size}
				}
				if t.announced = append(t.announced, header); len(t.announced) > tailBuffer {
					t.announced, t.behind = nil, true
				}
				t.Ready.Raise()
			}
		}
	}
}

// Cursor is how far the Tail has read. It follows the log even while no event matches.
func (t *Tail) Cursor() domain.Position { return t.cursor }

// Next returns the next event, or nil if there is none for now.
func (t *Tail) Next(ctx context.Context) (*domain.Event, error) {
	for {
		if len(t.next) == 0 {
			if err := t.refill(ctx); err != nil || len(t.next) == 0 {
				return nil, err
			}
		}
		t.prefetch()
		position := t.next[0].Position
		t.next, t.loaded = t.next[1:], t.loaded-1
		if position <= t.cursor {
			continue
		}
		event, err := t.ledger.Events.Get(ctx, position)
		if err != nil {
			return nil, err
		}
		if event == nil {
			return nil, ErrOvertaken
		}
		t.cursor = position
		return t.ledger.Directory.Visible(event), nil
	}
}

func (t *Tail) refill(ctx context.Context) error {
	tails := &t.ledger.tails
	tails.mu.Lock()
	behind, through := t.behind, tails.through
	t.next, t.announced, t.behind = t.announced, nil, false
	tails.mu.Unlock()

	if behind {
		// What is committed from here on is announced again, and the log has all that came before.
		page, more, err := t.readLog(ctx)
		if t.next = page; more || err != nil {
			tails.mu.Lock()
			t.announced, t.behind = nil, true
			tails.mu.Unlock()
			return err
		}
	}
	if len(t.next) == 0 {
		t.cursor = max(t.cursor, through)
	}
	return nil
}

func (t *Tail) readLog(ctx context.Context) (page []*domain.Event, more bool, err error) {
	page, more, err = ListEventHeaders(ctx, t.ledger.Store.Reads, t.filter, t.cursor, Page{Limit: 200, Ascending: true})
	if err == nil {
		err = t.ledger.Sync(ctx) // a prune moves the horizon before it removes anything
	}
	if err == nil && t.ledger.Directory.Expired(t.cursor) {
		err = ErrOvertaken
	}
	if err != nil {
		return nil, false, err
	}
	return page, more, nil
}

func (t *Tail) prefetch() {
	if t.loaded > 0 {
		return
	}
	var positions []domain.Position
	for bytes := 0; t.loaded < len(t.next) && bytes < tailPrefetchBytes; t.loaded++ {
		positions, bytes = append(positions, t.next[t.loaded].Position), bytes+t.next[t.loaded].Size
	}
	t.ledger.Events.Prefetch(positions)
}
