package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/filter"
	"github.com/hooklog/hooklog/projections"
)

const (
	// freeFilterTime is about what sending the event would have cost.
	freeFilterTime = 500 * time.Microsecond
	// filterRest is how many times longer than it took that a costlier evaluation
	// holds up its org's next one. So an org's costly filters get a fifth of one core.
	filterRest = 4
	// filterPatience is how long a started job waits for its turn before it goes back on the schedule.
	filterPatience = time.Second
)

// errNoTurn means that a filter was not evaluated, because its org's others kept it waiting.
var errNoTurn = errors.New("the org's filters have had their share of time")

// filterTurns shares a node's time among customers' filters. The zero value is ready.
type filterTurns struct {
	turns sync.Map // domain.Scope to a channel that is full while its turn is taken
}

// run calls evaluate in the scope's turn, or returns errNoTurn once ctx ends.
func (f *filterTurns) run(ctx context.Context, scope domain.Scope, evaluate func()) error {
	stored, _ := f.turns.LoadOrStore(scope, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return errNoTurn
	}
	began := time.Now()
	evaluate()
	if excess := time.Since(began) - freeFilterTime; excess > 0 {
		time.AfterFunc(filterRest*excess, func() { <-turn })
	} else {
		<-turn
	}
	return nil
}

// Judge is what a filter makes of an event: a zero Verdict if it passes. It waits for
// the turn of the event's org, and fails only if ctx ends first.
func (d *Dispatcher) Judge(ctx context.Context, f *filter.Filter, event *domain.Event) (verdict projections.Verdict, err error) {
	err = d.filters.run(ctx, event.Scope, func() {
		switch passes, err := f.Match(event); {
		case err != nil:
			verdict = projections.Verdict{Kind: domain.Abandon, Reason: domain.ReasonFilterError, Detail: err.Error()}
		case !passes:
			verdict = projections.Verdict{Kind: domain.Withdraw}
		}
	})
	return verdict, err
}
