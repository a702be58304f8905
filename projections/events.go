package projections

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// EventFilter selects events. Its zero fields select all.
type EventFilter struct {
	domain.Scope
	Types        domain.Patterns
	Since, Until time.Time
	RequestID    string
	ResourceID   string
	Before       domain.Position
}

// apply adds all but the scope and the types.
func (f EventFilter) apply(c *conditions) {
	c.createdBetween("position", "created_at", f.Since, f.Until)
	if f.Before != 0 {
		c.add("position < @before", "before", f.Before)
	}
	// The second halves let Postgres use the partial indexes.
	if f.RequestID != "" {
		c.add("request_id = @request AND request_id <> ''", "request", f.RequestID)
	}
	if f.ResourceID != "" {
		c.add("resource_id = @resource AND resource_id <> ''", "resource", f.ResourceID)
	}
}

// maxPageBytes cuts a page of large events short, so that a list cannot exhaust memory.
const maxPageBytes = 32 << 20

// ListEvents returns a page of events beyond a position, or from the start if that is zero.
func (l *Ledger) ListEvents(ctx context.Context, filter EventFilter, beyond domain.Position, page Page) ([]*domain.Event, bool, error) {
	headers, more, err := ListEventHeaders(ctx, l.Store.Reads, filter, beyond, page)
	if err != nil {
		return nil, false, err
	}
	for i, bytes := 0, 0; i < len(headers); i++ {
		if bytes += headers[i].Size; bytes > maxPageBytes && i > 0 {
			headers, more = headers[:i], true
		}
	}
	whole, err := store.ReadEvents(ctx, l.Store.Reads, store.Column(headers, func(e *domain.Event) domain.Position { return e.Position }))
	events := make([]*domain.Event, 0, len(headers))
	for _, header := range headers {
		if event := whole[header.Position]; event != nil {
			events = append(events, l.Directory.Visible(event))
		}
	}
	return events, more, err
}

// ListEventHeaders is ListEvents without the bodies.
func ListEventHeaders(ctx context.Context, q store.Querier, filter EventFilter, beyond domain.Position, page Page) ([]*domain.Event, bool, error) {
	c := newConditions(page)
	filter.apply(c)
	if beyond != 0 {
		c.add("position "+page.beyond()+" @beyond", "beyond", beyond)
	}
	runs, merge, err := filter.runs(ctx, q)
	if err != nil {
		return nil, false, err
	}
	firstPage := "ORDER BY position " + page.direction() + " LIMIT @limit"
	var sql string
	if merge {
		c.args["orgs"] = store.Column(runs, func(r run) string { return r.Org })
		c.args["modes"] = store.Column(runs, func(r run) string { return r.Mode })
		c.args["types"] = store.Column(runs, func(r run) string { return r.eventType })
		sql = fmt.Sprintf(`SELECT page.* FROM unnest(@orgs::text[], @modes::text[], @types::text[]) AS run (org, mode, type), LATERAL (%s) AS page %s`,
			store.EventHeaders.Select(fmt.Sprintf(`WHERE %s AND org = run.org AND mode = run.mode%s %s`, c, sameType(filter.byType(), "run"), firstPage)),
			firstPage)
	} else {
		c.within(filter.Scope)
		if filter.byType() {
			c.add("type LIKE ANY (@types)", "types", store.Column(filter.Types, strings.NewReplacer("_", `\_`, "*", "%").Replace))
		}
		sql = store.EventHeaders.Select(fmt.Sprintf(`WHERE %s %s`, c, firstPage))
	}
	rows, _ := q.Query(ctx, sql, c.args)
	events, err := pgx.CollectRows(rows, store.EventHeaders.Scan)
	return cut(page, events, err)
}

// FindEvent fetches an event by its id, or by an emitted id that lost to it.
func (l *Ledger) FindEvent(ctx context.Context, scope domain.Scope, id string) (*domain.Event, error) {
	if !domain.Storable(id) {
		return nil, domain.NotFound("event", id)
	}
	rows, _ := l.Store.Reads.Query(ctx, store.Events.Select(`
		WHERE position = coalesce((SELECT position FROM hooklog.events WHERE id = $1 LIMIT 1),
		                          (SELECT winner FROM hooklog.duplicates WHERE id = $1 LIMIT 1))`), id)
	event, err := pgx.CollectOneRow(rows, store.Events.Scan)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !scope.Covers(event.Scope) {
		return nil, domain.NotFound("event", id)
	}
	if err != nil {
		return nil, fmt.Errorf("read event: %w", err)
	}
	return l.Directory.Visible(event), nil
}

// Visible hides a payload that has been erased since the event was read, or is waiting to be.
func (d *Directory) Visible(event *domain.Event) *domain.Event {
	if !d.Erased(event.Org, event.Position) {
		return event
	}
	erased := *event
	erased.Body, erased.ResourceID = event.ErasedBody(), ""
	return &erased
}
