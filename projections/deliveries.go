package projections

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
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

// DeliveryFilter selects deliveries. Its zero fields select all.
type DeliveryFilter struct {
	EventFilter
	Endpoint, Event domain.Position
	Status          string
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

// ListDeliveries returns a page of deliveries beyond a pair, or from the start
// if that is zero. It takes a page from each status's own table and merges
// them, so a rare status costs no more than a common one.
func (l *Ledger) ListDeliveries(ctx context.Context, filter DeliveryFilter, beyond domain.Pair, page Page) ([]*Delivery, bool, error) {
	c := newConditions(page)
	c.within(filter.Scope)
	c.createdBetween("event", filter.Since, filter.Until)
	if filter.Event != 0 {
		c.add("event = @event", "event", filter.Event)
	}
	if beyond != (domain.Pair{}) {
		c.args["beyond_endpoint"] = beyond.Endpoint
		c.add(fmt.Sprintf("event %[1]s= @beyond AND (event, endpoint) %[1]s (@beyond, @beyond_endpoint)", page.beyond()), "beyond", beyond.Event)
	}
	ofEvents := c.nested()
	filter.apply(ofEvents)
	c.terms = append(c.terms, fmt.Sprintf("event IN (SELECT position FROM hooklog.events WHERE %s)", ofEvents))

	endpoints := l.endpointsInView(filter)
	c.args["endpoints"] = endpoints
	order := fmt.Sprintf("ORDER BY event %[1]s, endpoint %[1]s LIMIT @limit", page.direction())
	var sources []string
	for _, source := range deliverySources {
		if filter.Status != "" && filter.Status != source.status {
			continue
		}
		rows := fmt.Sprintf("SELECT DISTINCT event, endpoint FROM %s AS pair WHERE %s AND %s", source.table, source.condition, c)
		eachOf := func(endpoints string) string {
			return fmt.Sprintf("(SELECT page.* FROM (%s) AS one, LATERAL (%s AND endpoint = one.endpoint %s) AS page)", endpoints, rows, order)
		}
		switch {
		case endpoints != nil:
			sources = append(sources, eachOf("SELECT unnest(@endpoints::bigint[]) AS endpoint"))
		case source.status == domain.Pending: // the schedule is indexed by endpoint only
			sources = append(sources, eachOf(owingEndpoints))
		default:
			sources = append(sources, "("+rows+" "+order+")")
		}
	}
	pairs := "SELECT * FROM (" + strings.Join(sources, " UNION ") + ") AS merged " + order
	rows, _ := l.Store.Reads.Query(ctx, selectDeliveries(pairs, page.direction()), c.args)
	deliveries, err := pgx.CollectRows(rows, scanDelivery)
	return cut(page, deliveries, err)
}

var deliverySources = []struct{ status, table, condition string }{
	{domain.Pending, "hooklog.schedule", "true"},
	{domain.Failed, "hooklog.dead_letters", "true"},
	{domain.Succeeded, "hooklog.attempts", `failure IS NULL
		AND (SELECT 1 FROM hooklog.schedule s WHERE (s.endpoint, s.event) = (pair.endpoint, pair.event)) IS NULL
		AND (SELECT 1 FROM hooklog.dead_letters d WHERE (d.endpoint, d.event) = (pair.endpoint, pair.event)) IS NULL`},
}

// endpointsInView is nil if the filter spans orgs, which have too many to list.
func (l *Ledger) endpointsInView(filter DeliveryFilter) []domain.Position {
	if filter.Endpoint != 0 {
		return []domain.Position{filter.Endpoint}
	}
	if filter.Org == "" {
		return nil
	}
	numbers := []domain.Position{}
	for _, mode := range []string{domain.Test, domain.Live} {
		if scope := (domain.Scope{Org: filter.Org, Mode: mode}); filter.Covers(scope) {
			for _, endpoint := range l.Directory.Endpoints(scope) {
				numbers = append(numbers, endpoint.Number)
			}
		}
	}
	return numbers
}
