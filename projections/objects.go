package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// ListObjects returns a page of the objects of a kind that are not deleted, in
// order of creation, beyond a number or from the start if that is zero.
func ListObjects[T domain.Object](ctx context.Context, q store.Querier, scope domain.Scope, beyond domain.Position, page Page) ([]T, bool, error) {
	var none T
	c := newConditions(page)
	c.equal("kind", string(none.Kind()))
	c.within(scope)
	if beyond != 0 {
		c.add("number "+page.beyond()+" @beyond", "beyond", beyond)
	}
	rows, _ := q.Query(ctx, fmt.Sprintf(`SELECT state FROM hooklog.objects WHERE NOT deleted AND %s ORDER BY number %s LIMIT @limit`,
		c, page.direction()), c.args)
	objects, err := pgx.CollectRows(rows, pgx.RowTo[T])
	return cut(page, objects, err)
}

// ListAudit returns a page of the audit trail. A mode sees its own changes, and those to the org as a whole.
func ListAudit(ctx context.Context, q store.Querier, scope domain.Scope, from, beyond domain.Position, page Page) ([]*domain.Change, bool, error) {
	c := newConditions(page)
	c.from("position", from)
	c.equal("org", scope.Org)
	if scope.Mode != "" {
		c.add("mode IN ('', @mode)", "mode", scope.Mode)
	}
	if beyond != 0 {
		c.add("position "+page.beyond()+" @beyond", "beyond", beyond)
	}
	rows, _ := q.Query(ctx, store.Changes.Select(fmt.Sprintf(`WHERE action <> '' AND %s ORDER BY position %s LIMIT @limit`,
		c, page.direction())), c.args)
	changes, err := pgx.CollectRows(rows, store.Changes.Scan)
	return cut(page, changes, err)
}
