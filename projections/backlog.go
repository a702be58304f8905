package projections

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Backlog is all that the cluster owes, by whose turn it is.
type Backlog struct {
	Ready    BacklogPart // first attempts to endpoints that work: only Hooklog keeps these waiting
	Retrying BacklogPart // retries, redeliveries and replays, and all that a failing endpoint is owed
	Held     BacklogPart // the endpoint is paused, or has a rate limit
}

// BacklogPart is some owed deliveries.
type BacklogPart struct {
	Deliveries int
	Oldest     time.Duration // since its event, or the redelivery or replay that reopened it
}

// CountBacklog reads the whole schedule, so callers ration it.
func (l *Ledger) CountBacklog(ctx context.Context) (backlog Backlog, err error) {
	batch := new(pgx.Batch)
	batch.Queue(`SELECT set_config('max_parallel_workers_per_gather', '0', true)`) // leave the other cores to the deliveries
	batch.Queue(`
		SELECT endpoint, again OR endpoint IN (SELECT endpoint FROM hooklog.failing_endpoints), deliveries, oldest
		FROM (SELECT endpoint, due > 0, count(*), min(round) FROM hooklog.schedule GROUP BY 1, 2) AS owed (endpoint, again, deliveries, oldest)`,
	).Query(func(rows pgx.Rows) error {
		var number, oldest domain.Position
		var retrying bool
		var deliveries int
		_, err := pgx.ForEachRow(rows, []any{&number, &retrying, &deliveries, &oldest}, func() error {
			part := &backlog.Ready
			switch endpoint := l.Directory.Endpoint(number); {
			case endpoint != nil && (!endpoint.Sends() || endpoint.RateLimit > 0):
				part = &backlog.Held
			case retrying:
				part = &backlog.Retrying
			}
			part.Deliveries += deliveries
			part.Oldest = max(part.Oldest, l.Store.Now().Sub(oldest))
			return nil
		})
		return err
	})
	if err := l.Store.Reads.SendBatch(ctx, batch).Close(); err != nil {
		return backlog, fmt.Errorf("count the backlog: %w", err)
	}
	return backlog, nil
}
