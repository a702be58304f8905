package projections

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// fold queues the statements that bring the projections past some facts. Live
// appends and rebuilds both use it. It reads nothing but the facts and the
// projections, so how the log is cut into batches makes no difference.
type fold struct {
	batch   *pgx.Batch
	scratch bool // fold into a rebuild's temporary copies of the tables
}

func (f fold) queue(sql string, args ...any) {
	if f.scratch {
		sql = strings.ReplaceAll(sql, "hooklog.", "pg_temp.")
	}
	f.batch.Queue(sql, args...)
}

func (f fold) facts(facts *domain.Facts) {
	// Changes and events touch no delivery that already exists, so they may go first.
	f.changes(facts.Changes)
	f.events(facts.Events)
	f.traffic(facts.Attempts)

	attempts := facts.Attempts
	for _, step := range facts.Steps {
		before := 0
		for before < len(attempts) && attempts[before].Position < step.Position {
			before++
		}
		f.attempts(attempts[:before])
		f.step(step)
		attempts = attempts[before:]
	}
	f.attempts(attempts)
}

func (f fold) changes(changes []*domain.Change) {
	var latest []*domain.Change
	seen := map[objectKey]bool{}
	for i := len(changes) - 1; i >= 0; i-- {
		if change := changes[i]; change.State != nil && !seen[objectKey{change.Kind, change.ID}] {
			seen[objectKey{change.Kind, change.ID}] = true
			latest = append(latest, change)
		}
	}
	if len(latest) == 0 {
		return
	}
	f.queue(`
		INSERT INTO hooklog.objects (kind, id, org, mode, state, number, deleted)
		SELECT kind, state->>'id', coalesce(state->>'org', ''), coalesce(state->>'mode', ''), state,
		       (state->'number')::bigint, state->'deleted' IS NOT NULL
		FROM unnest($1::text[], $2::text[]::jsonb[]) AS change (kind, state)
		ON CONFLICT (kind, id) DO UPDATE SET state = excluded.state, number = excluded.number, deleted = excluded.deleted`,
		store.Column(latest, func(c *domain.Change) domain.Kind { return c.Kind }),
		store.Column(latest, func(c *domain.Change) string { return string(c.State) }))
}

// lateAfter is how far an event's position may trail its created_at without a row in late_events.
const lateAfter = time.Second

func (f fold) events(events []*domain.Event) {
	var endpoints, positions []int64
	var sizes []int
	var orgs, modes []string
	late := map[time.Time]domain.Position{}
	for _, event := range events {
		for _, endpoint := range event.Endpoints {
			endpoints, positions = append(endpoints, int64(endpoint)), append(positions, int64(event.Position))
			sizes, orgs, modes = append(sizes, event.Size), append(orgs, event.Org), append(modes, event.Mode)
		}
		if event.Position.Sub(domain.PositionAt(event.CreatedAt)) >= lateAfter {
			late[event.CreatedAt.UTC().Truncate(time.Minute)] = event.Position
		}
	}
	if len(endpoints) > 0 {
		f.queue(`
			INSERT INTO hooklog.schedule (endpoint, event, round, size, org, mode)
			SELECT endpoint, event, event, size, org, mode
			FROM (SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::integer[]), unnest($4::text[]), unnest($5::text[]))
			     AS owed (endpoint, event, size, org, mode)`,
			endpoints, positions, sizes, orgs, modes)
	}
	for minute, position := range late {
		f.queue(`INSERT INTO hooklog.late_events VALUES ($1, $2) ON CONFLICT (minute) DO UPDATE SET position = excluded.position`,
			domain.PositionAt(minute), position)
	}
}
