package projections

import (
	"slices"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

func (f fold) step(step *domain.Step) {
	switch step.Kind {
	case domain.Reopen:
		f.reopen(step)
	case domain.Hasten:
		f.hasten(step)
	case domain.Abandon, domain.Withdraw:
		f.end(store.Column(step.Events, func(event domain.Position) ending {
			return ending{domain.Pair{Event: event, Endpoint: step.Endpoint}, step.Position, step.Reason, step.Detail}
		}), step.Kind == domain.Abandon)
	}
	if step.Replay != 0 {
		f.queue(`
			INSERT INTO hooklog.replay_tallies AS t (replay, cursor, total, org, mode) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (replay) DO UPDATE SET cursor = greatest(t.cursor, excluded.cursor), total = t.total + excluded.total`,
			step.Replay, slices.Max(step.Events), len(step.Events), step.Org, step.Mode)
	}
}

// reopen starts a new round. The result of an attempt still under way in the last one will not settle it.
func (f fold) reopen(step *domain.Step) {
	f.queue(`DELETE FROM hooklog.dead_letters WHERE endpoint = $1 AND event = ANY($2)`, step.Endpoint, step.Events)
	f.queue(`
		INSERT INTO hooklog.schedule AS s (endpoint, event, round, due, replay, size, attempts, trigger, org, mode, counted)
		SELECT $1, event, $2, $3::bigint + (n - 1) * $4::bigint, $5::bigint, size, attempts, $6, $7, $8, nullif(ARRAY[$5], '{0}')
		FROM unnest($9::bigint[], $10::integer[], $11::integer[]) WITH ORDINALITY AS owed (event, size, attempts, n)
		ON CONFLICT (endpoint, event) DO UPDATE
		SET round = excluded.round, due = excluded.due, replay = excluded.replay, trigger = excluded.trigger,
		    attempts = greatest(s.attempts, excluded.attempts), counted = s.counted || excluded.counted,
		    tries = 0, last_try = 0, spent = '0', insisted = false`,
		step.Endpoint, step.Position, step.Due, step.Spacing.Microseconds(), step.Replay, step.Trigger, step.Org, step.Mode,
		step.Events, step.Sizes, step.Attempts)
}

// hasten keeps the round, so an attempt under way still settles the delivery and it is not doubled.
func (f fold) hasten(step *domain.Step) {
	if step.Replay == 0 {
		f.queue(`UPDATE hooklog.schedule SET due = $3 WHERE endpoint = $1 AND event = ANY($2)`, step.Endpoint, step.Events, step.Position)
		return
	}
	// A replay adopts the deliveries: it counts them, and gives them a fresh window.
	f.queue(`
		UPDATE hooklog.schedule
		SET due = $3, trigger = 'replay', counted = counted || $4::bigint,
		    tries = 0, last_try = 0, spent = '0', insisted = false
		WHERE endpoint = $1 AND event = ANY($2)`, step.Endpoint, step.Events, step.Position, step.Replay)
}

// ending is a delivery that stops being owed without an acknowledgement.
type ending struct {
	domain.Pair
	position       domain.Position
	reason, detail string
}

// end takes deliveries off the schedule: as dead letters if they failed, else as if never owed.
func (f fold) end(endings []ending, failed bool) {
	if len(endings) == 0 {
		return
	}
	f.queue(`
		WITH ending AS MATERIALIZED (
			SELECT e.*, s.*
			FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::text[], $5::text[]) AS e (endpoint, event, position, reason, detail),
			     LATERAL (SELECT ctid AS owed, round, org, mode, counted FROM hooklog.schedule s
			              WHERE (s.endpoint, s.event) = (e.endpoint, e.event) LIMIT 1) AS s
		), settled AS (
			DELETE FROM hooklog.schedule WHERE ctid = ANY (ARRAY(SELECT owed FROM ending))
		), dead AS (
			INSERT INTO hooklog.dead_letters (endpoint, event, round, failed, org, mode, reason, detail)
			SELECT endpoint, event, round, position, org, mode, reason, detail FROM ending WHERE $6
		)
		UPDATE hooklog.replay_tallies t
		SET (failed, total) = (
			SELECT t.failed + count(*) FILTER (WHERE $6), t.total - count(*) FILTER (WHERE NOT $6)
			FROM ending WHERE t.replay = ANY (counted))
		WHERE replay = ANY (ARRAY(SELECT unnest(counted) FROM ending))`,
		store.Column(endings, func(e ending) domain.Position { return e.Endpoint }),
		store.Column(endings, func(e ending) domain.Position { return e.Event }),
		store.Column(endings, func(e ending) domain.Position { return e.position }),
		store.Column(endings, func(e ending) string { return e.reason }),
		store.Column(endings, func(e ending) string { return e.detail }),
		failed)
}
