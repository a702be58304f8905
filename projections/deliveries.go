package projections

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Delivery is where an event stands with an endpoint. It has no table: a pending
// one is on the schedule, a failed one among the dead letters, and a succeeded
// one is an acknowledged attempt.
type Delivery struct {
	domain.Pair
	domain.Scope
	domain.Standing
	EventID, EventType string
	CreatedAt          time.Time
	Size               int
	Round, Due         domain.Position // while pending
	Reason, Detail     string          // once failed
	LastAttemptAt      *time.Time
	LastStatus         int
}

// ApplyCutOff fails a delivery that the endpoint's disabling or deletion has ended, ahead of the sweep.
func (d *Delivery) ApplyCutOff(endpoint *domain.Endpoint) {
	if d.Pending && d.Round < endpoint.CutOff {
		d.Pending, d.Failed, d.Reason = false, true, endpoint.CutOffReason()
	}
}

// selectDeliveries describes the pairs that a subquery lists, in one snapshot with it.
func selectDeliveries(pairs, direction string) string {
	return `
		SELECT pair.event, pair.endpoint, e.org, e.mode, e.id, e.type, e.created_at, e.size,
		       s.round IS NOT NULL, coalesce(s.round, 0), coalesce(s.due, 0),
		       d.reason IS NOT NULL, coalesce(d.reason, ''), coalesce(d.detail, ''),
		       a.acknowledged, a.count, a.last_at, coalesce(a.last_status, 0)
		FROM (` + pairs + `) AS pair
		JOIN LATERAL (SELECT * FROM hooklog.events WHERE position = pair.event LIMIT 1) AS e ON true
		LEFT JOIN LATERAL (SELECT * FROM hooklog.schedule WHERE (endpoint, event) = (pair.endpoint, pair.event) LIMIT 1) AS s ON true
		LEFT JOIN LATERAL (SELECT * FROM hooklog.dead_letters WHERE (endpoint, event) = (pair.endpoint, pair.event) LIMIT 1) AS d ON true,
		LATERAL (
			SELECT count(*), count(*) > count(failure) AS acknowledged, max(at) AS last_at,
			       (array_agg(response_status ORDER BY position DESC))[1] AS last_status
			FROM hooklog.attempts WHERE (event, endpoint) = (pair.event, pair.endpoint)
		) AS a
		ORDER BY pair.event ` + direction + `, pair.endpoint ` + direction
}

func scanDelivery(row pgx.CollectableRow) (*Delivery, error) {
	d := new(Delivery)
	return d, row.Scan(&d.Event, &d.Endpoint, &d.Org, &d.Mode, &d.EventID, &d.EventType, &d.CreatedAt, &d.Size,
		&d.Pending, &d.Round, &d.Due, &d.Failed, &d.Reason, &d.Detail, &d.Acknowledged, &d.Attempts, &d.LastAttemptAt, &d.LastStatus)
}

// ReadDeliveries describes pairs, whether or not they have a delivery, oldest
// first. It leaves out those whose event is not in the log.
func ReadDeliveries(ctx context.Context, q store.Querier, pairs ...domain.Pair) ([]*Delivery, error) {
	rows, _ := q.Query(ctx, selectDeliveries(`SELECT unnest($1::bigint[]) AS event, unnest($2::bigint[]) AS endpoint`, "ASC"),
		store.Column(pairs, func(p domain.Pair) int64 { return int64(p.Event) }),
		store.Column(pairs, func(p domain.Pair) int64 { return int64(p.Endpoint) }))
	deliveries, err := pgx.CollectRows(rows, scanDelivery)
	if err != nil {
		return nil, fmt.Errorf("read deliveries: %w", err)
	}
	return deliveries, nil
}

// FindDelivery fetches a delivery by its id.
func FindDelivery(ctx context.Context, q store.Querier, scope domain.Scope, id string) (*Delivery, error) {
	if pair, ok := domain.ParseDeliveryID(id); ok {
		found, err := ReadDeliveries(ctx, q, pair)
		if err != nil {
			return nil, err
		}
		if len(found) == 1 && found[0].Exists() && scope.Covers(found[0].Scope) {
			return found[0], nil
		}
	}
	return nil, domain.NotFound("delivery", id)
}

// ReadAttempts lists the attempts that a delivery had when it was read, oldest first.
func ReadAttempts(ctx context.Context, q store.Querier, delivery *Delivery) ([]*domain.Attempt, error) {
	rows, _ := q.Query(ctx, store.Attempts.Select(`WHERE (event, endpoint) = ($1, $2)`), delivery.Event, delivery.Endpoint)
	attempts, err := pgx.CollectRows(rows, store.Attempts.Scan)
	slices.SortFunc(attempts, func(a, b *domain.Attempt) int { return cmp.Compare(a.Position, b.Position) })
	attempts = attempts[:min(len(attempts), delivery.Attempts)]
	slices.SortStableFunc(attempts, func(a, b *domain.Attempt) int { return a.At.Compare(b.At) }) // a frozen node records late
	return attempts, err
}
