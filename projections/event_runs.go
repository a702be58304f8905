package projections

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// run is a stretch of an index that holds events in position order: those of
// one scope, or of one type in it. A page of a listing is the merged first pages
// of its runs, so a rare type or a quiet mode costs no more than a common one.
type run struct {
	domain.Scope
	eventType string
}

// maxRuns is the most that are merged. A filter that has more matches so much
// that reading the log in order soon fills a page.
const maxRuns = 200

func (f EventFilter) byType() bool { return len(f.Types) > 0 && !slices.Contains(f.Types, "*") }

// runs finds the filter's runs. merge is false if one plain query does as well.
func (f EventFilter) runs(ctx context.Context, q store.Querier) (runs []run, merge bool, err error) {
	if f.RequestID != "" || f.ResourceID != "" || !f.byType() && f.Scope == (domain.Scope{}) {
		return nil, false, nil
	}
	types := []string{""}
	if f.byType() {
		if types, err = loggedTypes(ctx, q, f.Types); err != nil || len(types) > maxRuns {
			return nil, false, err
		}
	}
	for _, eventType := range types {
		for _, mode := range []string{domain.Test, domain.Live} {
			if f.Mode == "" || f.Mode == mode {
				runs = append(runs, run{domain.Scope{Org: f.Org, Mode: mode}, eventType})
			}
		}
	}
	if f.Org == "" {
		runs, err = f.inEveryOrg(ctx, q, runs)
	}
	return runs, len(runs) <= maxRuns, err
}

func (f EventFilter) selectMerged(runs []run, beyond domain.Position, page Page) (string, pgx.NamedArgs) {
	key, sameType := f.index("run")
	c := f.conditions(key, beyond, page)
	c.args["orgs"] = store.Column(runs, func(r run) string { return r.Org })
	c.args["modes"] = store.Column(runs, func(r run) string { return r.Mode })
	c.args["types"] = store.Column(runs, func(r run) string { return r.eventType })
	ofRun := store.EventHeaders.Select(fmt.Sprintf(`WHERE %s AND org = run.org AND mode = run.mode%s ORDER BY %s %s LIMIT @limit`,
		c, sameType, key, page.direction()))
	return fmt.Sprintf(`
		SELECT page.* FROM unnest(@orgs::text[], @modes::text[], @types::text[]) AS run (org, mode, type), LATERAL (%s) AS page
		ORDER BY position %s LIMIT @limit`, ofRun, page.direction()), c.args
}

// loggedTypes expands families into the types that the log holds, with one index probe for each.
func loggedTypes(ctx context.Context, q store.Querier, patterns domain.Patterns) ([]string, error) {
	var types, families []string
	for _, pattern := range patterns {
		if family, wild := strings.CutSuffix(pattern, ".*"); wild {
			families = append(families, family)
		} else {
			types = append(types, pattern)
		}
	}
	if len(families) > 0 {
		// A slash follows the dot in ASCII.
		found, err := store.QueryIndexed(ctx, q, pgx.RowTo[string], `
			WITH RECURSIVE walk (family, type) AS (
				SELECT family COLLATE "C", family || '.' COLLATE "C" FROM unnest($1::text[]) AS family
				UNION ALL
				SELECT family, next.type FROM walk,
				LATERAL (SELECT type FROM hooklog.events WHERE type > walk.type AND type < family || '/' ORDER BY type LIMIT 1) AS next
			)
			SELECT type FROM walk WHERE type <> family || '.' LIMIT $2`, families, maxRuns+1)
		if err != nil {
			return nil, fmt.Errorf("expand event types: %w", err)
		}
		if len(found) > maxRuns {
			return found, nil
		}
		types = append(types, found...)
	}
	slices.Sort(types)
	return slices.Compact(types), nil
}

// inEveryOrg repeats each run for the orgs that have events in it, again with one probe for each.
func (f EventFilter) inEveryOrg(ctx context.Context, q store.Querier, runs []run) ([]run, error) {
	key, sameType := f.index("walk")
	scan := func(row pgx.CollectableRow) (r run, err error) {
		err = row.Scan(&r.Org, &r.Mode, &r.eventType)
		return r, err
	}
	return store.QueryIndexed(ctx, q, scan, `
		WITH RECURSIVE walk (org, mode, type) AS (
			SELECT '' COLLATE "C", mode COLLATE "C", type COLLATE "C" FROM unnest($1::text[], $2::text[]) AS run (mode, type)
			UNION ALL
			SELECT next.org, mode, type FROM walk,
			LATERAL (SELECT org FROM hooklog.events WHERE org > walk.org AND mode = walk.mode`+sameType+`
			         ORDER BY org, `+key+` LIMIT 1) AS next
		)
		SELECT * FROM walk WHERE org <> '' LIMIT $3`,
		store.Column(runs, func(r run) string { return r.Mode }), store.Column(runs, func(r run) string { return r.eventType }), maxRuns+1)
}

// index picks the index of hooklog.events that holds the runs: how it spells the
// position, and the condition that it needs on the type of a run called as.
func (f EventFilter) index(as string) (key, sameType string) {
	if f.byType() {
		return "position - 0", " AND type = " + as + ".type"
	}
	return "position + 0", ""
}
