package projections

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// PruneReport is what a prune did.
type PruneReport struct {
	Horizon    domain.Position // events before it have gone, unless they are still owed
	Partitions int             // dropped whole
	Rows       int64           // deleted from the partitions that stay
	Expired    int             // deliveries that failed because their endpoint was paused
	Kept       int             // events before the horizon that are still owed
}

// prunePageSize bounds how long a prune holds the head lock.
const prunePageSize = 1000

// KeepPruned prunes at once and then every hour, until ctx ends. Every node runs
// it, whatever its roles; with nothing to remove it costs three small queries.
func (l *Ledger) KeepPruned(ctx context.Context) {
	for wait := time.Duration(0); store.Sleep(ctx, wait); {
		report, err := l.Prune(ctx, 0)
		if wait = time.Hour; err != nil && ctx.Err() == nil {
			wait = time.Minute
			l.Store.Log.Warn().Err(err).Msg("cannot prune; trying again in a minute")
		} else if report.Partitions > 0 || report.Rows > 0 {
			l.Store.Log.Info().Time("before", report.Horizon.Time()).Int("partitions", report.Partitions).
				Int("expired_deliveries", report.Expired).Int("events_still_owed", report.Kept).Msg("pruned")
		}
	}
}

// Prune removes the events older than some days, or than the cluster's setting
// if that is zero, with all that derives from them. It may be cut short at any
// point: the projections still match the log, and the next one carries on.
func (l *Ledger) Prune(ctx context.Context, days int) (report PruneReport, err error) {
	if days == 0 {
		if days, err = l.Store.RetentionDays(ctx); err != nil {
			return report, err
		}
	}
	if err := l.Sync(ctx); err != nil {
		return report, err
	}
	p := &pruner{Ledger: l}
	p.Horizon = max(domain.RetainedFrom(l.Store.Now(), days), l.Directory.horizon().Before)
	partitions, err := l.Store.Partitions(ctx, store.PartitionedTables...)
	if err == nil && slices.ContainsFunc(partitions, p.outdated) {
		err = l.Store.WithMaintenanceLock(ctx, func() error { return p.run(ctx) })
	}
	return p.PruneReport, err
}

// pruner is one prune under way.
type pruner struct {
	*Ledger
	PruneReport
	checkpoint domain.Position
}

func (p *pruner) outdated(partition store.Partition) bool { return partition.Ends <= p.Horizon }

// run appends all that must outlive the old facts, and only then removes them.
// Events go first, so that none is ever in the log without its acknowledgements.
func (p *pruner) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		p.Store.AddPartitions, p.retireObjects, p.moveHorizon, p.recordSequences,
		p.removeEvents, p.removeDeadLetters, p.removeTraffic, p.removeBookkeeping, p.removeHistory,
	} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("prune: %w", err)
		}
	}
	return nil
}

var errReplayUnqueued = errors.New("a replay of events before the horizon has yet to be queued")

// moveHorizon first queues the replays that have been accepted, which keeps their events owed.
func (p *pruner) moveHorizon(ctx context.Context) error {
	for {
		for _, replay := range p.unqueuedReplays() {
			if err := p.queueWhole(ctx, replay); err != nil {
				return err
			}
		}
		if err := p.expireDeliveries(ctx); err != nil {
			return err
		}
		err := p.Transact(ctx, func(tx *Tx) (err error) {
			if len(p.unqueuedReplays()) > 0 {
				return errReplayUnqueued
			}
			p.checkpoint, err = tx.checkpoint(p.Horizon)
			return err
		})
		if !errors.Is(err, errReplayUnqueued) {
			return err
		}
	}
}

// unqueuedReplays leaves out those asked for since the horizon got this far, or a run of them could hold a prune off.
func (p *pruner) unqueuedReplays() []*domain.Replay {
	if p.Directory.horizon().Before >= p.Horizon {
		return nil
	}
	return Select(p.Directory, func(r *domain.Replay) bool {
		return r.Status == domain.ReplayRunning && !r.Queued && r.Since.Before(p.Horizon.Time())
	})
}

func (p *pruner) queueWhole(ctx context.Context, replay *domain.Replay) (err error) {
	for place := (ReplayPlace{}); err == nil && slices.Contains(p.unqueuedReplays(), replay); {
		place, err = p.QueueReplay(ctx, replay, place)
	}
	return err
}

// expireDeliveries fails what is owed, from before the horizon, to endpoints that are not being sent to.
func (p *pruner) expireDeliveries(ctx context.Context) error {
	unsettled, err := ReadUnsettled(ctx, p.Store.Work)
	if err != nil {
		return err
	}
	for number := range unsettled {
		for after, more := domain.Position(0), p.halted(number); more; {
			var events []domain.Position
			err := p.Transact(ctx, func(tx *Tx) (err error) {
				events, err = tx.expire(number, after, p.Horizon)
				return err
			})
			if err != nil {
				return err
			}
			p.Expired += len(events)
			if more = len(events) == prunePageSize; more {
				after = events[len(events)-1]
			}
		}
	}
	return nil
}

func (p *pruner) halted(number domain.Position) bool {
	endpoint := p.Directory.Endpoint(number)
	return endpoint != nil && !endpoint.Sends()
}

// expire fails the next page of an endpoint's deliveries from before the horizon, unless it has just been resumed.
func (tx *Tx) expire(number, after, horizon domain.Position) (events []domain.Position, err error) {
	endpoint := tx.Directory.Endpoint(number)
	if endpoint.Sends() {
		return nil, nil
	}
	page := &Want{Endpoint: number, Feed: InOrder, After: Cursor{Event: after}, Limit: prunePageSize}
	if err := ReadSchedule(tx.ctx, tx.Conn, tx.Now, []*Want{page}); err != nil {
		return nil, err
	}
	for _, owed := range page.Rows {
		if owed.Event < horizon {
			events = append(events, owed.Event)
		}
	}
	tx.Step(domain.Abandon, endpoint, events, domain.StepTerms{Reason: domain.ReasonExpired})
	return events, nil
}

// retireObjects deletes the replays that ended before the horizon, and the
// erasures of events that have gone. Neither kind changes once it is that old.
func (p *pruner) retireObjects(ctx context.Context) error {
	var oldest domain.Position
	err := p.Store.Work.QueryRow(ctx, `SELECT least(min(position), $1) FROM hooklog.events`, p.Horizon).Scan(&oldest)
	if err != nil {
		return fmt.Errorf("find the oldest event: %w", err)
	}
	old := func(meta domain.Meta) bool { return !meta.Deleted && meta.Updated < p.Horizon }
	unswept := func(endpoint domain.Position) bool { return p.Directory.Endpoint(endpoint).SweepAsked != 0 }

	var retired []domain.Object
	for _, replay := range Select(p.Directory, func(r *domain.Replay) bool { return old(r.Meta) && r.Status != domain.ReplayRunning }) {
		if !slices.ContainsFunc(replay.Targets, unswept) { // a sweep has to know that it was canceled
			retired = append(retired, new(*replay))
		}
	}
	for _, erasure := range Select(p.Directory, func(e *domain.Erasure) bool { return old(e.Meta) && e.Event != 0 && e.Event < oldest }) {
		retired = append(retired, new(*erasure))
	}
	return inPages(ctx, p.Ledger, retired, func(tx *Tx, object domain.Object) {
		object.Base().Deleted = true
		tx.Put(object, Bookkeeping)
	})
}

// recordSequences has each org remember where it was in a mode whose newest event is about to go.
func (p *pruner) recordSequences(ctx context.Context) error {
	type lastSequences struct {
		Org    string
		ByMode map[string]int64
	}
	rows, _ := p.Store.Reads.Query(ctx, `
		SELECT o.id, jsonb_object_agg(m.mode, newest.sequence)
		FROM hooklog.objects o, unnest('{test,live}'::text[]) AS m (mode),
		LATERAL (SELECT position, sequence FROM hooklog.events e WHERE (e.org, e.mode) = (o.id, m.mode)
		         ORDER BY position + 0 DESC LIMIT 1) AS newest
		WHERE o.kind = 'org' AND newest.position < $1 AND newest.sequence > coalesce((o.state->'sequences'->m.mode)::bigint, 0)
		GROUP BY o.id`, p.Horizon)
	orgs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[lastSequences])
	if err != nil {
		return fmt.Errorf("read the last sequences: %w", err)
	}
	return inPages(ctx, p.Ledger, orgs, func(tx *Tx, last lastSequences) {
		org := *Find[*domain.Org](tx.Directory, last.Org)
		sequences := map[string]int64{}
		maps.Copy(sequences, org.Sequences)
		maps.Copy(sequences, last.ByMode)
		org.Sequences = sequences
		tx.Put(&org, Bookkeeping)
	})
}

// inPages appends what add makes of each item, a bounded number at a time.
func inPages[T any](ctx context.Context, l *Ledger, items []T, add func(*Tx, T)) error {
	for page := range slices.Chunk(items, prunePageSize) {
		err := l.Transact(ctx, func(tx *Tx) error {
			for _, item := range page {
				add(tx, item)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
