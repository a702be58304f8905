package projections

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// replayPagePairs bounds how long a replay holds the head lock.
const replayPagePairs = 1000

// ReplayPlace is how far a replay has been queued. The zero value resumes from its tally.
type ReplayPlace struct {
	after domain.Position
	due   map[domain.Position]domain.Position // of each endpoint's next delivery, under a rate limit
}

// replayPage reads the next events in a replay's range. last says that no more follow.
func replayPage(ctx context.Context, q store.Querier, replay *domain.Replay, after domain.Position) (events []*domain.Event, last bool, err error) {
	filter := EventFilter{Scope: replay.Scope, Types: replay.Types, Since: replay.Since, Until: replay.Until, Before: replay.Number}
	page := Page{Limit: max(1, replayPagePairs/max(1, len(replay.Targets))), Ascending: true}
	events, more, err := ListEventHeaders(ctx, q, filter, after, page)
	return events, !more, err
}

// replayed picks what a replay sends of some events, by endpoint.
func replayed(ctx context.Context, q store.Querier, directory *Directory, replay *domain.Replay, events []*domain.Event) (map[*domain.Endpoint][]*Delivery, error) {
	var pairs []domain.Pair
	byPosition := make(map[domain.Position]*domain.Event, len(events))
	for _, event := range events {
		if byPosition[event.Position] = event; directory.Erased(event.Org, event.Position) || directory.Expired(event.Position) {
			continue
		}
		for _, number := range replay.Targets {
			if endpoint := directory.Endpoint(number); endpoint.Gathers() && endpoint.Wants(event) {
				pairs = append(pairs, domain.Pair{Event: event.Position, Endpoint: number})
			}
		}
	}
	deliveries, err := ReadDeliveries(ctx, q, pairs...)
	taken := map[*domain.Endpoint][]*Delivery{}
	for _, delivery := range deliveries {
		endpoint := directory.Endpoint(delivery.Endpoint)
		delivery.ApplyCutOff(endpoint)
		if replay.Takes(byPosition[delivery.Event], endpoint, delivery.Standing) {
			taken[endpoint] = append(taken[endpoint], delivery)
		}
	}
	return taken, err
}

// CountReplay is a dry run: how many deliveries the replay would send now.
func (l *Ledger) CountReplay(ctx context.Context, replay *domain.Replay) (total int, err error) {
	for after := domain.Position(0); ; {
		events, last, err := replayPage(ctx, l.Store.Reads, replay, after)
		if err != nil {
			return 0, err
		}
		taken, err := replayed(ctx, l.Store.Reads, l.Directory, replay, events)
		for _, deliveries := range taken {
			total += len(deliveries)
		}
		if err != nil || last {
			return total, err
		}
		after = events[len(events)-1].Position
	}
}

// QueueReplay puts the next page of a replay on the schedule. It is safe on several nodes at once.
func (l *Ledger) QueueReplay(ctx context.Context, replay *domain.Replay, place ReplayPlace) (ReplayPlace, error) {
	tallies, err := ReadTallies(ctx, l.Store.Work, replay)
	if err != nil {
		return place, err
	}
	// The search for events may be long, and events do not change, so it comes before the lock.
	after := max(place.after, tallies[replay.Number].Cursor)
	events, last, err := replayPage(ctx, l.Store.Reads, replay, after)
	if err != nil {
		return place, err
	}
	next := place
	err = l.Transact(ctx, func(tx *Tx) error {
		next = place
		tallies, err := ReadTallies(tx.ctx, tx.Conn, replay)
		current := Numbered[*domain.Replay](tx.Directory, replay.Number)
		if err != nil || current.Status != domain.ReplayRunning || current.Queued || tallies[replay.Number].Cursor > after {
			return err
		}
		if next, err = tx.queueReplayPage(current, events, place); err == nil && last {
			queued := *current
			queued.Queued = true
			tx.Put(&queued, Bookkeeping)
		}
		return err
	})
	return next, err
}

func (tx *Tx) queueReplayPage(replay *domain.Replay, events []*domain.Event, place ReplayPlace) (ReplayPlace, error) {
	taken, err := replayed(tx.ctx, tx.Conn, tx.Directory, replay, events)
	if err != nil || len(events) == 0 {
		return place, err
	}
	next := ReplayPlace{after: events[len(events)-1].Position, due: map[domain.Position]domain.Position{}}
	maps.Copy(next.due, place.due)
	for endpoint, deliveries := range taken {
		byPending := map[bool][]*Delivery{}
		for _, delivery := range deliveries {
			byPending[delivery.Pending] = append(byPending[delivery.Pending], delivery)
		}
		due := max(place.due[endpoint.Number], tx.Now)
		tx.Step(domain.Hasten, endpoint, eventsOf(byPending[true]), domain.StepTerms{Replay: replay.Number})
		tx.Reopen(endpoint, byPending[false], domain.StepTerms{
			Replay: replay.Number, Trigger: domain.TriggerReplay, Due: due, Spacing: replay.Spacing(),
		})
		next.due[endpoint.Number] = due.Add(time.Duration(len(byPending[false])) * replay.Spacing())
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
