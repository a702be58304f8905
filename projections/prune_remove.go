package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// removal says which rows of a table leave: of those whose key is before the
// horizon, all but the ones that stay.
type removal struct {
	table string
	key   string // an indexed column of positions
	stays string // a condition on the row r; if that is an event, it lies from @first to below @end
}

// An event stays if it was owed at the checkpoint: then it still is, or a later
// fact settled it, and a rebuild needs its whole history to fold that fact.
// An array leaves the planner no join to get wrong on the schedule's stale statistics.
var eventRemoval = removal{"events", "position", `r.position = ANY (ARRAY(SELECT DISTINCT event FROM (
	SELECT event FROM (` + owingEndpoints + `) AS owing,
	LATERAL (SELECT event FROM hooklog.schedule WHERE endpoint = owing.endpoint AND event >= @first AND event < @end OFFSET 0) AS s
	UNION ALL SELECT event FROM hooklog.attempts WHERE position > @checkpoint AND event >= @first AND event < @end
	UNION ALL SELECT unnest(events) FROM hooklog.steps WHERE position > @checkpoint
) AS owed WHERE event >= @first AND event < @end))`}

// History stays with its event. Attempts are keyed by event, so that a recent
// replay's response excerpts leave along with the payload that they may echo.
var historyRemovals = []removal{
	{"attempts", "event", `(r.position > @checkpoint OR ` + inLog("r.event") + `)`},
	{"steps", "position", inLog("ANY (r.events)")},
	{"duplicates", "position", inLog("r.winner")},
}

func inLog(event string) string {
	return `EXISTS (SELECT FROM hooklog.events e WHERE e.position = ` + event + ` AND e.position < @horizon)`
}

func (p *pruner) removeEvents(ctx context.Context) error {
	if err := p.removeFromLog(ctx, eventRemoval); err != nil {
		return err
	}
	return p.Store.Reads.QueryRow(ctx, `SELECT count(*) FROM hooklog.events WHERE position < $1`, p.Horizon).Scan(&p.Kept)
}

// removeDeadLetters needs no head lock: no fact can change the dead letter of an event that has gone.
func (p *pruner) removeDeadLetters(ctx context.Context) error {
	return p.deleteRows(ctx, "hooklog.dead_letters", removal{key: "event", stays: inLog("r.event")})
}

func (p *pruner) removeHistory(ctx context.Context) error {
	for _, r := range historyRemovals {
		if err := p.removeFromLog(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// removeBookkeeping deletes the old changes that neither the audit trail nor a rebuild needs.
func (p *pruner) removeBookkeeping(ctx context.Context) error {
	deleted, err := p.Store.DeleteExpired(ctx, `
		DELETE FROM hooklog.changes c
		USING (SELECT kind, id, max(position) FROM hooklog.changes WHERE state IS NOT NULL GROUP BY kind, id) AS latest
		WHERE (c.kind, c.id) = (latest.kind, latest.id) AND c.action = '' AND (c.position < $1 OR c.kind = $2)
		  AND (c.position < latest.max OR c.kind = $3 AND c.state->'deleted' IS NOT NULL)`,
		p.Horizon, domain.KindLog, domain.KindNotice)
	if err != nil {
		return fmt.Errorf("delete superseded changes: %w", err)
	}
	p.Rows += deleted
	return nil
}

// removeFromLog drops each old partition in which nothing stays, and deletes from the others.
func (p *pruner) removeFromLog(ctx context.Context, r removal) error {
	partitions, err := p.Store.Partitions(ctx, r.table)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		needed := partition.Visible() && !p.outdated(partition)
		if partition.Visible() && !needed {
			if needed, err = p.anyStays(ctx, partition, r); err != nil {
				return fmt.Errorf("look for what stays in %s: %w", partition.Name, err)
			}
		}
		if needed {
			err = p.deleteRows(ctx, partition.Name, r)
		} else if err = p.Store.DropPartition(ctx, partition); err == nil {
			p.Partitions++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// anyStays does not read an old partition at all in the usual case, that every old event has gone.
func (p *pruner) anyStays(ctx context.Context, partition store.Partition, r removal) (stays bool, err error) {
	err = p.Store.Reads.QueryRow(ctx, fmt.Sprintf(`
		SELECT count(*) > 0 FROM %s r WHERE (SELECT min(position) FROM hooklog.events) < @horizon AND %s`, partition.Name, r.stays),
		p.bounds(partition.Starts, partition.Ends)).Scan(&stays)
	return stays, err
}

// deletePageSize keeps each transaction short, so that it holds back no vacuum.
const deletePageSize = 5000

func (p *pruner) deleteRows(ctx context.Context, table string, r removal) error {
	for first := domain.Position(0); ; {
		var last *domain.Position
		err := p.Store.Reads.QueryRow(ctx, fmt.Sprintf(
			`SELECT max(%[2]s) FROM (SELECT %[2]s FROM %[1]s WHERE %[2]s >= $1 AND %[2]s < $2 ORDER BY %[2]s LIMIT $3) AS page`, table, r.key),
			first, p.Horizon, deletePageSize).Scan(&last)
		if err != nil {
			return fmt.Errorf("page %s: %w", table, err)
		}
		if last == nil {
			return nil
		}
		deleted, err := p.Store.DeleteExpired(ctx, fmt.Sprintf(
			`DELETE FROM %[1]s r WHERE %[2]s >= @first AND %[2]s < @end AND NOT (%[3]s)`, table, r.key, r.stays), p.bounds(first, *last+1))
		if err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
		p.Rows, first = p.Rows+deleted, *last+1
	}
}

func (p *pruner) bounds(first, end domain.Position) pgx.NamedArgs {
	return pgx.NamedArgs{"first": first, "end": end, "horizon": p.Horizon, "checkpoint": p.checkpoint}
}
