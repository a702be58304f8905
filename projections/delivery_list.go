package projections

import (
	"context"
	"fmt"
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
	if !filter.byType() && filter.RequestID == "" && filter.ResourceID == "" {
		found, err := l.firstDeliveries(ctx, filter, nil, beyond, page)
		return cut(page, found, err)
	}

	// Deliveries and events are indexed apart, and either side of the filter may
	// be the rare one. So each in turn skips ahead to the other's next match.
	step, lastEndpoint := domain.Position(-1), domain.Position(0)
	if page.Ascending {
		step, lastEndpoint = +1, domain.Never
	}
	var found []*Delivery
	for stride := page.Limit + 1; len(found) <= page.Limit; stride = min(4*stride, maxStride) {
		next, err := l.firstDeliveries(ctx, filter, nil, beyond, Page{Ascending: page.Ascending})
		if err != nil || len(next) == 0 {
			return cut(page, found, err)
		}
		events, more, err := ListEventHeaders(ctx, l.Store.Reads, filter.EventFilter, next[0].Event-step, Page{stride, page.Ascending})
		if err != nil || len(events) == 0 {
			return cut(page, found, err)
		}
		among := store.Column(events, func(e *domain.Event) domain.Position { return e.Position })
		matches, err := l.firstDeliveries(ctx, filter, among, beyond, Page{page.Limit - len(found), page.Ascending})
		if found = append(found, matches...); err != nil || !more {
			return cut(page, found, err)
		}
		beyond = domain.Pair{Event: among[len(among)-1], Endpoint: lastEndpoint}
	}
	return cut(page, found, nil)
}

// maxStride is the most events whose deliveries one query looks for.
const maxStride = 5000

// firstDeliveries returns one more than a page, ignoring what the filter says of
// types and ids: among stands for that, unless it is nil. It merges the first rows
// of each status's own table, so a rare status costs no more than a common one.
func (l *Ledger) firstDeliveries(ctx context.Context, filter DeliveryFilter, among []domain.Position, beyond domain.Pair, page Page) ([]*Delivery, error) {
	c := filter.conditions(among, beyond, page)
	endpoints := l.endpointsInView(filter)
	c.args["endpoints"] = endpoints
	order := fmt.Sprintf("ORDER BY event %[1]s, endpoint %[1]s LIMIT @limit", page.direction())

	var sources []string
	for _, status := range []string{domain.Pending, domain.Failed, domain.Succeeded} {
		if filter.Status != "" && filter.Status != status {
			continue
		}
		rows := fmt.Sprintf("SELECT DISTINCT event, endpoint FROM %s AND %s", deliverySources[status], c)
		if filter.Status == domain.Succeeded {
			rows += notReopened
		}
		eachOf := func(endpoints string) string {
			return fmt.Sprintf("(SELECT page.* FROM (%s) AS one, LATERAL (%s AND endpoint = one.endpoint %s) AS page)", endpoints, rows, order)
		}
		switch {
		case endpoints != nil:
			sources = append(sources, eachOf("SELECT unnest(@endpoints::bigint[]) AS endpoint"))
		case status == domain.Pending: // the schedule is indexed by endpoint only
			sources = append(sources, eachOf(owingEndpoints))
		default:
			sources = append(sources, "("+rows+" "+order+")")
		}
	}
	pairs := "SELECT * FROM (" + strings.Join(sources, " UNION ") + ") AS merged " + order
	rows, _ := l.Store.Reads.Query(ctx, selectDeliveries(pairs, page.direction()), c.args)
	return pgx.CollectRows(rows, scanDelivery)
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

func (f DeliveryFilter) conditions(among []domain.Position, beyond domain.Pair, page Page) *conditions {
	c := newConditions(page)
	if f.Org == "" { // else the endpoints in view say it, and the planner is not misled into sorting
		c.within(f.Scope)
	}
	c.createdBetween("event", createdAt, f.Since, f.Until)
	c.terms = append(c.terms, createdAt+" IS NOT NULL") // an attempt can outlast its event
	if f.Event != 0 {
		c.add("event = @event", "event", f.Event)
	}
	if among != nil {
		c.add("event = ANY (@among)", "among", among)
	}
	if beyond != (domain.Pair{}) {
		c.args["beyond_endpoint"] = beyond.Endpoint
		c.add(fmt.Sprintf("event %[1]s= @beyond AND (event, endpoint) %[1]s (@beyond, @beyond_endpoint)", page.beyond()), "beyond", beyond.Event)
	}
	return c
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
