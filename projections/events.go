package projections

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	From, Before domain.Position
}

// conditions are all but the scope and the types. The bare position prunes
// partitions, and key is the position as the index to be used spells it.
func (f EventFilter) conditions(key string, beyond domain.Position, page Page) *conditions {
	c, keys := newConditions(page), slices.Compact([]string{"position", key})
	c.createdBetween(keys, "created_at", f.Since, f.Until)
	if beyond != 0 {
		c.bound(keys, page.beyond()+" @beyond", "beyond", beyond)
	}
	c.from(key, f.From)
	if f.Before != 0 {
		c.bound(keys, "< @before", "before", f.Before)
	}
	// The second halves let Postgres use the partial indexes.
	if f.RequestID != "" {
		c.add("request_id = @request AND request_id <> ''", "request", f.RequestID)
	}
	if f.ResourceID != "" {
		c.add("resource_id = @resource AND resource_id <> ''", "resource", f.ResourceID)
	}
	return c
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
	runs, merge, err := filter.runs(ctx, q)
	if err != nil {
		return nil, false, err
	}
	sql, args := filter.selectInOrder(beyond, page)
	if merge {
		sql, args = filter.selectMerged(runs, beyond, page)
	}
	events, err := store.QueryIndexed(ctx, q, store.EventHeaders.Scan, sql, args)
	return cut(page, events, err)
}

func (f EventFilter) selectInOrder(beyond domain.Position, page Page) (string, pgx.NamedArgs) {
	c := f.conditions("position", beyond, page)
	c.within(f.Scope)
	if f.byType() {
		c.add("type LIKE ANY (@types)", "types", store.Column(f.Types, strings.NewReplacer("_", `\_`, "*", "%").Replace))
	}
	return store.EventHeaders.Select(fmt.Sprintf(`WHERE %s ORDER BY position %s LIMIT @limit`, c, page.direction())), c.args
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
