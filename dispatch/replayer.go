package dispatch

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// A replay that is fully queued is checked for having finished, less often as it ages: retries may keep it running for days.
const (
	shortestReplayPoll = 100 * time.Millisecond
	longestReplayPoll  = 2 * time.Second
)

// replayer puts running replays on the schedule, a page of each in turn, and
// completes them. The dispatcher sends them like any other delivery.
type replayer struct {
	ledger *projections.Ledger
	places map[domain.Position]projections.ReplayPlace // by replay
}

func (r *replayer) piece(ctx context.Context) (time.Duration, error) {
	running := projections.Select(r.ledger.Directory, func(r *domain.Replay) bool { return r.Status == domain.ReplayRunning })
	if len(running) == 0 {
		r.places = nil
		return nothingToDo, nil
	}
	tallies, err := projections.ReadTallies(ctx, r.ledger.Store.Work, running...)
	if err != nil {
		return 0, err
	}
	wait, places := longestReplayPoll, map[domain.Position]projections.ReplayPlace{}
	for _, replay := range running {
		wait = min(wait, max(shortestReplayPoll, r.ledger.Store.Now().Sub(replay.Number)/20))
		switch tally := tallies[replay.Number]; {
		case !replay.Queued:
			places[replay.Number], err = r.ledger.QueueReplay(ctx, replay, r.places[replay.Number])
			wait = 0
		case tally.Succeeded+tally.Failed >= tally.Total:
			err = r.ledger.Transact(ctx, func(tx *projections.Tx) error { return tx.CompleteReplay(replay.Number, tally) })
		}
		if err != nil {
			return 0, err
		}
	}
	r.places = places
	return wait, nil
}
