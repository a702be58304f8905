package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// CountLimit is where counting stops: a larger count only means "more than this".
const CountLimit = 10_000

// Unsettled is how many deliveries are pending and how many are dead letters.
type Unsettled struct{ Pending, Failed int }

// CountUnsettled counts the deliveries of the filter's endpoints.
func (l *Ledger) CountUnsettled(ctx context.Context, filter DeliveryFilter) (counts Unsettled, err error) {
	endpoints := l.endpointsInView(filter)
	batch, args := store.IndexedBatch(), pgx.NamedArgs{"endpoints": endpoints, "mode": filter.Mode, "limit": CountLimit + 1}
	for table, count := range map[string]*int{"hooklog.schedule": &counts.Pending, "hooklog.dead_letters": &counts.Failed} {
		batch.Queue(`
			SELECT count(*) FROM (
				SELECT FROM (`+holders(table, endpoints)+`) AS one,
				LATERAL (SELECT FROM `+table+` WHERE endpoint = one.endpoint LIMIT @limit) AS held LIMIT @limit
			) AS counted`, args).QueryRow(store.ScanInto(count))
	}
	if err := l.Store.Reads.SendBatch(ctx, batch).Close(); err != nil {
		return counts, fmt.Errorf("count the backlog: %w", err)
	}
	return counts, nil
}

// ReadFailing returns the position of the last attempt of each endpoint in the scope that is in a run of failures.
func (l *Ledger) ReadFailing(ctx context.Context, scope domain.Scope) (map[domain.Position]domain.Position, error) {
	c := newConditions(Page{})
	c.within(scope)
	rows, _ := l.Store.Reads.Query(ctx, `SELECT endpoint, failing_since, last_failure FROM hooklog.failing_endpoints WHERE `+c.String(), c.args)
	failing := map[domain.Position]domain.Position{}
	var number, last domain.Position
	var health domain.Health
	_, err := pgx.ForEachRow(rows, []any{&number, &health.FailingSince, &last}, func() error {
		if endpoint := l.Directory.Endpoint(number); endpoint != nil && health.Current(endpoint).Failing() {
			failing[number] = last
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("find failing endpoints: %w", err)
	}
	return failing, nil
}

// ReadAttemptsAt returns those of the attempts at some positions that are still in the log.
func ReadAttemptsAt(ctx context.Context, q store.Querier, positions []domain.Position) ([]*domain.Attempt, error) {
	rows, _ := q.Query(ctx, store.Attempts.Select(`WHERE position = ANY ($1::bigint[])`), positions)
	return pgx.CollectRows(rows, store.Attempts.Scan)
}
