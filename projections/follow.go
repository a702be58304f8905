package projections

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Freshness is the oldest that a node's state may be when it accepts a key or starts an attempt.
const Freshness = 500 * time.Millisecond

// maxCatchUp is how many facts a node reads to catch up. Further behind, it reloads.
const maxCatchUp = 20000

// Update is the next stretch of the log, from this node or another.
type Update struct {
	Through domain.Position
	Events  []*domain.Event // those from other nodes have no Body
	Steps   []*domain.Step
	Objects []domain.Object
	Reset   bool // the node skipped ahead: forget what earlier updates said, and read the projections
}

// Subscribe has notice called with every update, in log order, once the
// Directory shows it. Appends wait for notice, so it must not block or call the Ledger.
func (l *Ledger) Subscribe(notice func(*Update)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.subscribers = append(l.subscribers, notice)
}

// Follow keeps up with other nodes' appends until ctx ends.
func (l *Ledger) Follow(ctx context.Context) {
	for failing := false; l.Store.Signals.Appended.Wait(ctx, l.Store.PollInterval()); {
		err := l.Sync(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			l.Store.Log.Warn().Err(err).Msg("cannot follow the log")
		}
		failing = err != nil
	}
}

// Sync returns once the node knows all that was committed before the call.
func (l *Ledger) Sync(ctx context.Context) error { return l.syncSince(ctx, time.Now()) }

// Confirm returns once the node's state is within Freshness. On a busy node it always is.
func (l *Ledger) Confirm(ctx context.Context) error {
	return l.syncSince(ctx, time.Now().Add(-Freshness))
}

func (l *Ledger) syncSince(ctx context.Context, since time.Time) error {
	if l.confirmed.Load().After(since) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	select {
	case l.syncing <- struct{}{}:
		defer func() { <-l.syncing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.confirmed.Load().After(since) { // callers that queued together share one read
		return nil
	}
	began, known := time.Now(), l.Position()
	head, err := l.Store.Head(ctx, l.Store.Work)
	if store.IsUnavailable(err) && ctx.Err() == nil {
		l.Store.Reconnect()
		head, err = l.Store.Head(ctx, l.Store.Work)
	}
	if err == nil {
		err = l.catchUp(ctx, l.Store.Work, known, head)
	}
	if err == nil {
		l.confirm(began)
	}
	return err
}

func (l *Ledger) confirm(at time.Time) {
	if at.After(*l.confirmed.Load()) { // losing this race only makes the state seem older
		l.confirmed.Store(&at)
	}
}

// catchUp brings the node to head. known is where it stood before head was read.
func (l *Ledger) catchUp(ctx context.Context, q store.Querier, known, head domain.Position) error {
	if head < known { // the database was restored, or failed over to a standby that lagged
		return l.reload(ctx, q)
	}
	position := l.Position()
	if head <= position {
		return nil
	}
	facts, complete, err := store.ReadNews(ctx, q, position, head, maxCatchUp)
	if err != nil {
		return err
	}
	if !complete || slices.ContainsFunc(facts.Changes, func(c *domain.Change) bool { return c.Action == domain.Rebuilt }) {
		return l.reload(ctx, q)
	}
	update := &Update{Through: head, Events: facts.Events, Steps: facts.Steps}
	for _, change := range facts.Changes {
		if change.State == nil {
			continue
		}
		object, err := domain.DecodeObject(change.Kind, change.State)
		if err != nil {
			return err
		}
		update.Objects = append(update.Objects, object)
	}
	l.apply(update)
	return nil
}

// apply moves the node forward. The follower and an append may both bring the
// same facts, so it drops those that it has.
func (l *Ledger) apply(update *Update) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if update.Through <= l.position {
		return
	}
	update.Events = after(update.Events, l.position, func(e *domain.Event) domain.Position { return e.Position })
	update.Steps = after(update.Steps, l.position, func(s *domain.Step) domain.Position { return s.Position })
	update.Objects = after(update.Objects, l.position, func(o domain.Object) domain.Position { return o.Base().Updated })

	l.Directory.update(update.Objects)
	for _, event := range update.Events {
		l.sequences[event.Scope] = event.Sequence
	}
	l.announce(update)
}

func after[T any](facts []T, position domain.Position, positionOf func(T) domain.Position) []T {
	for len(facts) > 0 && positionOf(facts[0]) <= position {
		facts = facts[1:]
	}
	return facts
}

func (l *Ledger) announce(update *Update) {
	l.position = update.Through
	for _, notice := range l.subscribers {
		notice(update)
	}
}

// reload replaces the node's state with the projections'. It holds off other
// updates meanwhile, or it could replace newer state with older.
func (l *Ledger) reload(ctx context.Context, q store.Querier) error {
	l.mu.Lock()
	defer l.mu.Unlock()

	// One statement, so that the head and the objects come from one snapshot.
	rows, _ := q.Query(ctx, `
		SELECT coalesce(max(position), 0), '', NULL FROM hooklog.heads
		UNION ALL SELECT 0, kind, state FROM hooklog.objects`)
	var head, position domain.Position
	var kind domain.Kind
	var state []byte
	var objects []domain.Object
	_, err := pgx.ForEachRow(rows, []any{&position, &kind, &state}, func() error {
		if kind == "" {
			head = position
			return nil
		}
		object, err := domain.DecodeObject(kind, state)
		objects = append(objects, object)
		return err
	})
	if err != nil {
		return fmt.Errorf("load the projections: %w", err)
	}
	if _, err := l.Store.Head(ctx, q); err != nil { // sets the clock
		return err
	}
	l.Directory.replace(objects)
	l.Events.clear() // after a restore, a position may come to mean another event
	l.sequences = map[domain.Scope]int64{}
	l.announce(&Update{Through: head, Reset: true})
	return nil
}
