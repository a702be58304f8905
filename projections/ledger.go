// Package projections folds the log into the state that Hooklog works from,
// and answers queries about it. Its Ledger is the one way to append.
package projections

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Ledger is a node's handle on the log. It appends, with the projections in the
// same transaction, and follows what other nodes append. It is safe for concurrent use.
type Ledger struct {
	Store     *store.Store
	Directory *Directory
	Events    *EventCache
	// Committed is told of each of this node's own appends, and must be quick. Set it before the node runs.
	Committed func(facts *domain.Facts, took time.Duration)

	appending  chan struct{}   // a fair lock, so that this node has one waiter at the head lock
	lastAppend domain.Position // where this node's own last append ended; guarded by appending
	sawOthers  time.Time       // when it last found that another node had appended since; likewise

	syncing   chan struct{}
	confirmed atomic.Pointer[time.Time] // the copy in memory held all that was committed by then
	tails     tails
	group     group

	mu          sync.Mutex // orders updates
	position    domain.Position
	sequences   map[domain.Scope]int64 // the last of each scope seen so far
	subscribers []func(*Update)
}

// Open loads a node's state.
func Open(ctx context.Context, s *store.Store) (*Ledger, error) {
	l := &Ledger{
		Store: s, Directory: new(Directory), Events: newEventCache(s),
		appending: make(chan struct{}, 1), syncing: make(chan struct{}, 1),
	}
	l.tails.byScope = map[domain.Scope]map[*Tail]bool{}
	l.Subscribe(l.tails.notice)
	l.confirmed.Store(new(time.Now()))
	return l, l.reload(ctx, s.Work)
}

// Transact runs fill under the head lock, on current state, and commits the
// facts that it adds along with their projections. If fill fails nothing is
// stored. It may run twice, and must be quick: every node waits for it.
func (l *Ledger) Transact(ctx context.Context, fill func(*Tx) error) error {
	return l.transact(ctx, fill, false)
}

// soleWriterAfter is how long no other node must have appended for this one to count on that.
const soleWriterAfter = 5 * time.Second

// transact may be hopeful if fill only appends, and refuses nothing for what
// the Directory says. While this node is the only writer it then prepares the
// append before taking the lock, and saves a round trip.
func (l *Ledger) transact(ctx context.Context, fill func(*Tx) error, hopeful bool) error {
	select {
	case l.appending <- struct{}{}:
		defer func() { <-l.appending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Once begun, an append does not depend on its caller staying.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), store.Timeout)
	defer cancel()

	var tx *Tx
	prepare := func(a *store.Append) error {
		tx = newTx(ctx, l, a)
		if err := fill(tx); err != nil {
			return err
		}
		tx.write()
		return nil
	}
	began, known, err := time.Now(), l.Position(), store.ErrNeedsLock
	if hopeful && known == l.lastAppend && began.Sub(l.sawOthers) > soleWriterAfter {
		err = l.Store.AppendAfter(ctx, known, prepare)
	}
	if errors.Is(err, store.ErrNeedsLock) {
		err = l.Store.Append(ctx, func(a *store.Append) error {
			if a.Head != l.lastAppend && l.lastAppend != 0 {
				l.sawOthers = began
			}
			if err := l.catchUp(ctx, a.Conn, known, a.Head); err != nil {
				return err
			}
			return prepare(a)
		})
	}
	if err != nil {
		l.Store.NoteFailedAppend(err)
		return err
	}
	took := time.Since(began)
	l.lastAppend = tx.Last()
	l.Events.add(tx.facts.Events)
	l.apply(&Update{Through: tx.Last(), Events: tx.facts.Events, Steps: tx.facts.Steps, Objects: tx.objects})
	l.confirm(began)
	if l.Committed != nil {
		l.Committed(&tx.facts, took)
	}
	return nil
}

// Position is how far this node has followed the log.
func (l *Ledger) Position() domain.Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.position
}
