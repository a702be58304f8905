package projections

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// The sizes of pages, in pairs. The first bounds how long a replay holds the head lock.
const (
	queuePagePairs = 1000
	countPagePairs = 10000
)

// ReplayPlace is how far a replay has been queued. The zero value resumes from its tally.
type ReplayPlace struct {
	after domain.Position
	due   map[domain.Position]domain.Position // of each endpoint's next delivery, under a rate limit
}

// CountReplay is a dry run: how many deliveries the replay would send now.
func (l *Ledger) CountReplay(ctx context.Context, replay *domain.Replay) (total int, err error) {
	for after := domain.Position(0); ; {
		page, err := l.readReplayPage(ctx, replay, after, countPagePairs)
		if total += len(page.taken); err != nil || page.last {
			return total, err
		}
		after = page.end()
	}
}

// QueueReplay puts the next page of a replay on the schedule. It is safe on several nodes at once.
func (l *Ledger) QueueReplay(ctx context.Context, replay *domain.Replay, place ReplayPlace) (ReplayPlace, error) {
	tallies, err := ReadTallies(ctx, l.Store.Work, replay)
	if err != nil {
		return place, err
	}
	place.after = max(place.after, tallies[replay.Number].Cursor)
	page, err := l.readReplayPage(ctx, replay, place.after, queuePagePairs)
	if err == nil {
		err = page.countAttempts(ctx, l.Store.Reads)
	}
	if err != nil {
		return place, err
	}
	if len(page.taken) == 0 && !page.last {
		return ReplayPlace{after: page.end(), due: place.due}, nil
	}

	var next ReplayPlace
	err = l.Transact(ctx, func(tx *Tx) (err error) {
		next, err = tx.queueReplayPage(page, place)
		return err
	})
	if err != nil {
		return place, err
	}
	return next, nil
}

func (tx *Tx) queueReplayPage(page *replayPage, place ReplayPlace) (ReplayPlace, error) {
	replay := *Numbered[*domain.Replay](tx.Directory, page.replay.Number)
	tallies, err := ReadTallies(tx.ctx, tx.Conn, &replay)
	if err != nil || replay.Status != domain.ReplayRunning || replay.Queued || tallies[replay.Number].Cursor > place.after {
		return place, err // it has been canceled, or someone else has queued this page
	}
	if replay.Queued = page.last; replay.Queued {
		tx.Put(&replay, Bookkeeping)
	}
	if len(page.taken) == 0 {
		return place, nil
	}
	if err := page.refresh(tx); err != nil {
		return place, err
	}
	next := ReplayPlace{after: page.end(), due: map[domain.Position]domain.Position{}}
	for _, number := range replay.Targets {
		endpoint := tx.Directory.Endpoint(number)
		pending, ended := page.deliveriesTo(tx.Directory, endpoint)
		due := max(place.due[number], tx.Now)
		tx.Step(domain.Hasten, endpoint, eventsOf(pending), domain.StepTerms{Replay: replay.Number})
		tx.Reopen(endpoint, ended, domain.StepTerms{Replay: replay.Number, Trigger: domain.TriggerReplay, Due: due, Spacing: replay.Spacing()})
		next.due[number] = due.Add(time.Duration(len(ended)) * replay.Spacing())
	}
	return next, nil
}

// CompleteReplay ends a replay whose deliveries have all ended, and reports it.
func (tx *Tx) CompleteReplay(number domain.Position, tally domain.Tally) error {
	replay := *Numbered[*domain.Replay](tx.Directory, number)
	if replay.Status != domain.ReplayRunning {
		return nil
	}
	replay.Status = domain.ReplayCompleted
	tx.Put(&replay, Bookkeeping)
	return tx.raise(replay.Scope, domain.ReplayCompletedType, 0, domain.ReplayReport{
		ID: replay.ID, Object: domain.KindReplay, Total: tally.Total, Succeeded: tally.Succeeded, Failed: tally.Failed,
	})
}

// CancelReplay stops a running replay at once, and has what it queued swept off the schedule.
func (tx *Tx) CancelReplay(replay domain.Replay, audit domain.Audit) {
	replay.Status = domain.ReplayCanceled
	tx.Put(&replay, audit)
	for _, number := range replay.Targets {
		endpoint := *tx.Directory.Endpoint(number)
		endpoint.SweepAsked = replay.Updated
		tx.Put(&endpoint, Bookkeeping)
	}
}

// ReadTallies returns the progress of replays, by number.
func ReadTallies(ctx context.Context, q store.Querier, replays ...*domain.Replay) (map[domain.Position]domain.Tally, error) {
	rows, _ := q.Query(ctx, `SELECT replay, cursor, total, succeeded, failed FROM hooklog.replay_tallies WHERE replay = ANY($1)`,
		store.Column(replays, func(r *domain.Replay) domain.Position { return r.Number }))
	tallies := map[domain.Position]domain.Tally{}
	var replay domain.Position
	var tally domain.Tally
	_, err := pgx.ForEachRow(rows, []any{&replay, &tally.Cursor, &tally.Total, &tally.Succeeded, &tally.Failed}, func() error {
		tallies[replay] = tally
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the progress of replays: %w", err)
	}
	return tallies, nil
}
