package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Chores is the slow work that one node does for the cluster. What there is to
// do, and how far it has come, is in the log, so any node can carry on.
type Chores struct {
	ledger *projections.Ledger
	chores []*chore
}

// chore is work on the objects of one kind, done a bounded piece at a time.
type chore struct {
	name string
	kind domain.Kind
	wake store.Signal
	// piece does some of the work, and says how long to wait before the next, unless an object changes.
	piece func(context.Context) (time.Duration, error)
}

// nothingToDo is the wait of a chore that only a change can give work.
const nothingToDo = time.Minute

// NewChores makes the Chores. They are done only while Run.
func NewChores(ledger *projections.Ledger) *Chores {
	c := &Chores{ledger: ledger}
	c.add("sweep backlogs", domain.KindEndpoint, (&sweeper{ledger: ledger}).piece)
	c.add("run replays", domain.KindReplay, (&replayer{ledger: ledger}).piece)
	c.add("erase deleted orgs", domain.KindErasure, (&eraser{ledger: ledger}).piece)
	ledger.Subscribe(c.notice)
	return c
}

func (c *Chores) add(name string, kind domain.Kind, piece func(context.Context) (time.Duration, error)) {
	c.chores = append(c.chores, &chore{name, kind, store.NewSignal(), piece})
}

func (c *Chores) notice(update *projections.Update) {
	for _, chore := range c.chores {
		if update.Reset {
			chore.wake.Raise()
		}
		for _, object := range update.Objects {
			endpoint, isEndpoint := object.(*domain.Endpoint)
			if object.Kind() == chore.kind && (!isEndpoint || endpoint.SweepAsked != 0) {
				chore.wake.Raise()
			}
		}
	}
}

// Run does the chores until ctx ends. It is for the holder of store.ChoresLane.
func (c *Chores) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, chore := range c.chores {
		running.Go(func() { c.loop(ctx, chore) })
	}
	running.Wait()
}

func (c *Chores) loop(ctx context.Context, chore *chore) {
	for failures := 0; ctx.Err() == nil; {
		wait, err := chore.piece(ctx)
		if err == nil {
			failures = 0
			chore.wake.Wait(ctx, wait)
			continue
		}
		if failures++; ctx.Err() == nil {
			c.ledger.Store.Log.Warn().Err(err).Msgf("cannot %s; trying again", chore.name)
		}
		store.Sleep(ctx, domain.Backoff(100*time.Millisecond, 5*time.Second, failures))
	}
}
