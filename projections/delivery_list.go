package projections

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// DeliveryFilter selects deliveries. Its zero fields select all.
type DeliveryFilter struct {
	EventFilter
	Endpoint, Event domain.Position
	Status          string
}

// ListDeliveries returns a page of deliveries beyond a pair, or from the start if that is zero.
func (l *Ledger) ListDeliveries(ctx context.Context, filter DeliveryFilter, beyond domain.Pair, page Page) ([]*Delivery, bool, error) {
	byID := filter.RequestID != "" || filter.ResourceID != ""
	if !filter.byType() && !byID {
		found, err := l.firstDeliveries(ctx, filter, nil, beyond, page)
		return cut(page, found, err)
	}

	// Deliveries and events are indexed apart, and either side of the filter may
	// be the rare one. So each in turn takes a stride, from where the other stopped.
	step, lastEndpoint := domain.Position(-1), domain.Position(0)
	if page.Ascending {
		step, lastEndpoint = +1, domain.Never
	}
	var found []*Delivery
	for stride := page.Limit + 1; ; stride = min(4*stride, maxEventStride) {
		from := beyond.Event
		if from != 0 {
			from -= step // the event itself may have more
		}
		events, more, err := ListEventHeaders(ctx, l.Store.Reads, filter.EventFilter, from, Page{stride, page.Ascending})
		if err != nil || len(events) == 0 {
			return cut(page, found, err)
		}
		among := store.Column(events, func(e *domain.Event) domain.Position { return e.Position })
		matches, err := l.firstDeliveries(ctx, filter, among, beyond, Page{page.Limit - len(found), page.Ascending})
		if found = append(found, matches...); err != nil || !more || len(found) > page.Limit {
			return cut(page, found, err)
		}
		if beyond = (domain.Pair{Event: among[len(among)-1], Endpoint: lastEndpoint}); byID { // an id is always the rare side
			continue
		}
		ahead := Page{min(stride, maxDeliveryStride), page.Ascending}
		next, err := l.firstDeliveries(ctx, filter, nil, beyond, ahead)
		for _, delivery := range next {
			if beyond = delivery.Pair; filter.Types.Match(delivery.EventType) {
				found = append(found, delivery)
			}
		}
		if err != nil || len(next) <= ahead.Limit || len(found) > page.Limit {
			return cut(page, found, err)
		}
	}
}

// The longest strides. A delivery costs about ten times as much to read as an event's header.
const (
	maxEventStride    = 5000
	maxDeliveryStride = 500
)

// firstDeliveries returns one more than a page, ignoring what the filter says of
// types and ids: among stands for that, unless it is nil. It merges the first rows
// of each status's own table, so a rare status costs no more than a common one.
func (l *Ledger) firstDeliveries(ctx context.Context, filter DeliveryFilter, among []domain.Position, beyond domain.Pair, page Page) ([]*Delivery, error) {
	if filter.Event != 0 && (among == nil || slices.Contains(among, filter.Event)) {
		among = []domain.Position{filter.Event}
	} else if filter.Event != 0 {
		return nil, nil
	}
	endpoints := l.endpointsInView(filter)
	args := pgx.NamedArgs{"endpoints": endpoints, "among": among, "mode": filter.Mode}
	var sources []string
	for _, status := range []string{domain.Pending, domain.Failed, domain.Succeeded} {
		if filter.Status != "" && filter.Status != status {
			continue
		}
		// The schedule is indexed by endpoint only. The others are also indexed by event, and
		// their indexes by endpoint have expressions, which keeps the planner to the one meant.
		byEndpoint, owner, key := status == domain.Pending || endpoints != nil && among == nil, "endpoint", "event"
		if byEndpoint && status != domain.Pending {
			owner, key = "endpoint - 0", "event + 0"
		}
		c := filter.conditions(key, among != nil, beyond, page)
		if endpoints == nil { // else they say it, and the planner is not misled into sorting
			c.within(filter.Scope)
		}
		maps.Copy(args, c.args)
		rows := fmt.Sprintf("SELECT DISTINCT %s AS event, %s AS endpoint FROM %s AND %s", key, owner, deliverySources[status], c)
		if filter.Status == domain.Succeeded {
			rows += notReopened
		}
		switch first := firstPairs(page); {
		case byEndpoint:
			rows = fmt.Sprintf(eachEndpoint, holders("hooklog.schedule", endpoints), rows, owner, first)
		case endpoints != nil:
			rows += " AND endpoint + 0 = ANY (@endpoints) " + first
		default:
			rows += " " + first
		}
		sources = append(sources, "("+rows+")")
	}
	pairs := "SELECT * FROM (" + strings.Join(sources, " UNION ") + ") AS merged " + firstPairs(page)
	return store.QueryIndexed(ctx, l.Store.Reads, scanDelivery, selectDeliveries(pairs, page.direction()), args)
}

const eachEndpoint = "SELECT page.* FROM (%s) AS one, LATERAL (%s AND %s = one.endpoint %s) AS page"

func firstPairs(page Page) string {
	return fmt.Sprintf("ORDER BY 1 %[1]s, 2 %[1]s LIMIT @limit", page.direction())
}

var deliverySources = map[string]string{
	domain.Pending:   "hooklog.schedule AS pair WHERE true",
	domain.Failed:    "hooklog.dead_letters AS pair WHERE true",
	domain.Succeeded: "hooklog.attempts AS pair WHERE failure IS NULL",
}

// Scalar subqueries are probed for each row, where a join might read a whole table.
const (
	notReopened = `
		AND (SELECT 1 FROM hooklog.schedule s WHERE (s.endpoint, s.event) = (pair.endpoint, pair.event)) IS NULL
		AND (SELECT 1 FROM hooklog.dead_letters d WHERE (d.endpoint, d.event) = (pair.endpoint, pair.event)) IS NULL`
	createdAt = `(SELECT created_at FROM hooklog.events WHERE position = pair.event)`
)

func (f DeliveryFilter) conditions(key string, among bool, beyond domain.Pair, page Page) *conditions {
	c := newConditions(page)
	c.createdBetween([]string{key}, createdAt, f.Since, f.Until)
	c.terms = append(c.terms, createdAt+" IS NOT NULL") // an attempt can outlast its event
	c.from(key, f.From)
	if among {
		c.terms = append(c.terms, "event = ANY (@among)")
	}
	if beyond != (domain.Pair{}) {
		c.add(key+" "+page.beyond()+"= @beyond", "beyond", beyond.Event)
		c.add("(event <> @beyond OR endpoint "+page.beyond()+" @beyond_endpoint)", "beyond_endpoint", beyond.Endpoint)
	}
	return c
}

// endpointsInView is nil if there are too many to list. A mode that has few
// may be the quiet one, whose deliveries lie behind all of the other's.
func (l *Ledger) endpointsInView(filter DeliveryFilter) []domain.Position {
	var endpoints []*domain.Endpoint
	switch {
	case filter.Endpoint != 0:
		return []domain.Position{filter.Endpoint}
	case filter.Org != "":
		for _, mode := range []string{domain.Test, domain.Live} {
			if scope := (domain.Scope{Org: filter.Org, Mode: mode}); filter.Covers(scope) {
				endpoints = append(endpoints, l.Directory.Endpoints(scope)...)
			}
		}
	case filter.Mode == "":
		return nil
	default:
		if endpoints = Select(l.Directory, func(e *domain.Endpoint) bool { return e.Mode == filter.Mode }); len(endpoints) > maxRuns {
			return nil
		}
	}
	endpoints = slices.DeleteFunc(endpoints, func(e *domain.Endpoint) bool { return e.Number < filter.From }) // a deleted org's
	return store.Column(endpoints, func(e *domain.Endpoint) domain.Position { return e.Number })
}

// holders is a query for the endpoints in view that may have rows in the schedule or
// the dead letters. It takes @endpoints and @mode. An endpoint's first row tells its mode.
func holders(table string, endpoints []domain.Position) string {
	if endpoints != nil {
		return `SELECT unnest(@endpoints::bigint[]) AS endpoint`
	}
	return `SELECT endpoint FROM (` + strings.ReplaceAll(owingEndpoints, "hooklog.schedule", table) + `) AS holder
		WHERE @mode = '' OR (SELECT mode FROM ` + table + ` WHERE endpoint = holder.endpoint LIMIT 1) = @mode`
}
