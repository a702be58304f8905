package projections

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// CountLimit is where counting stops: a larger count only means "more than this".
const CountLimit = 10_000

// Unsettled is how many deliveries are pending and how many are dead letters.
type Unsettled struct{ Pending, Failed int }

// CountUnsettled counts the deliveries of one endpoint, or of the whole scope if that is zero.
func (l *Ledger) CountUnsettled(ctx context.Context, scope domain.Scope, endpoint domain.Position) (counts Unsettled, err error) {
	endpoints := l.endpointsInView(DeliveryFilter{EventFilter: EventFilter{Scope: scope}, Endpoint: endpoint})
	batch := store.IndexedBatch()
	for table, count := range map[string]*int{"hooklog.schedule": &counts.Pending, "hooklog.dead_letters": &counts.Failed} {
		holders, args := `SELECT unnest($2::bigint[]) AS endpoint`, []any{CountLimit + 1, endpoints}
		if endpoints == nil { // all orgs: an endpoint's first row tells its mode
			holders = `SELECT endpoint FROM (` + strings.ReplaceAll(owingEndpoints, "hooklog.schedule", table) + `) AS holder
				WHERE (SELECT mode FROM ` + table + ` WHERE endpoint = holder.endpoint LIMIT 1) = $2`
			args[1] = scope.Mode
		}
		batch.Queue(`
			SELECT count(*) FROM (
				SELECT FROM (`+holders+`) AS one, LATERAL (SELECT FROM `+table+` WHERE endpoint = one.endpoint LIMIT $1) AS held LIMIT $1
			) AS counted`, args...).QueryRow(store.ScanInto(count))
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
