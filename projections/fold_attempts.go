package projections

import (
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// The statements here find each row through a correlated subquery and then
// change it by ctid. That leaves the planner no join to get wrong, and is safe
// because only the holder of the head lock writes these tables.

// attempts folds in waves, since one statement can change a row only once.
func (f fold) attempts(attempts []*domain.Attempt) {
	if len(attempts) == 0 {
		return
	}
	var waves [][]*domain.Attempt
	earlier := make(map[domain.Pair]int, len(attempts))
	for _, attempt := range attempts {
		wave := earlier[attempt.Pair]
		earlier[attempt.Pair]++
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], attempt)
	}
	for _, wave := range waves {
		var acknowledged, retried []*domain.Attempt
		var dead []ending
		for _, a := range wave {
			switch {
			case a.Failure == nil || a.Failure.Stale:
				acknowledged = append(acknowledged, a)
			case a.Failure.Reason == "":
				retried = append(retried, a)
			default:
				dead = append(dead, ending{Pair: a.Pair, position: a.Position, reason: a.Failure.Reason})
			}
		}
		f.acknowledge(acknowledged)
		f.retry(retried)
		f.end(dead, true)
	}
	f.health(attempts)
}

// acknowledge settles the round that each attempt belongs to. If that round is
// over, the attempt only uses up its number, and clears a dead letter from no
// later round. A stale failure passes as round zero, so only its number counts.
func (f fold) acknowledge(attempts []*domain.Attempt) {
	if len(attempts) == 0 {
		return
	}
	f.queue(`
		WITH attempt AS MATERIALIZED (
			SELECT a.*, (SELECT ctid FROM hooklog.schedule s WHERE (s.endpoint, s.event, s.round) = (a.endpoint, a.event, a.round)) AS owed
			FROM (SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::integer[]))
			     AS a (endpoint, event, round, number)
		), settled AS (
			DELETE FROM hooklog.schedule WHERE ctid = ANY (ARRAY(SELECT owed FROM attempt)) RETURNING counted
		), late AS MATERIALIZED (
			SELECT number,
			       (SELECT ctid FROM hooklog.schedule s WHERE (s.endpoint, s.event) = (a.endpoint, a.event)) AS owed,
			       (SELECT ctid FROM hooklog.dead_letters d WHERE (d.endpoint, d.event) = (a.endpoint, a.event) AND d.round <= a.round) AS dead
			FROM attempt a WHERE owed IS NULL
		), renumbered AS (
			UPDATE hooklog.schedule s SET attempts = greatest(attempts, number) FROM late WHERE s.ctid = late.owed
		), cleared AS (
			DELETE FROM hooklog.dead_letters WHERE ctid = ANY (ARRAY(SELECT dead FROM late))
		)
		UPDATE hooklog.replay_tallies t SET succeeded = succeeded + (SELECT count(*) FROM settled WHERE t.replay = ANY (counted))
		WHERE replay = ANY (ARRAY(SELECT unnest(counted) FROM settled))`,
		store.Column(attempts, func(a *domain.Attempt) int64 { return int64(a.Endpoint) }),
		store.Column(attempts, func(a *domain.Attempt) int64 { return int64(a.Event) }),
		store.Column(attempts, func(a *domain.Attempt) int64 {
			if a.Failure != nil {
				return 0
			}
			return int64(a.Round)
		}),
		store.Column(attempts, func(a *domain.Attempt) int { return a.Number }))
}

func (f fold) retry(attempts []*domain.Attempt) {
	if len(attempts) == 0 {
		return
	}
	f.queue(`
		WITH attempt AS MATERIALIZED (
			SELECT a.*, (SELECT ctid FROM hooklog.schedule s WHERE (s.endpoint, s.event) = (a.endpoint, a.event)) AS owed
			FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::integer[], $6::integer[], $7::interval[], $8::boolean[])
			     AS a (endpoint, event, position, due, number, tries, spent, insisted)
		)
		UPDATE hooklog.schedule s
		SET trigger = 'retry', due = a.due, last_try = a.position, attempts = greatest(attempts, a.number),
		    tries = a.tries, spent = a.spent, insisted = a.insisted
		FROM attempt a WHERE s.ctid = a.owed`,
		store.Column(attempts, func(a *domain.Attempt) domain.Position { return a.Endpoint }),
		store.Column(attempts, func(a *domain.Attempt) domain.Position { return a.Event }),
		store.Column(attempts, func(a *domain.Attempt) domain.Position { return a.Position }),
		store.Column(attempts, (*domain.Attempt).RetryDue),
		store.Column(attempts, func(a *domain.Attempt) int { return a.Number }),
		store.Column(attempts, func(a *domain.Attempt) int { return a.Failure.Tries }),
		store.Column(attempts, func(a *domain.Attempt) time.Duration { return a.Failure.Spent }),
		store.Column(attempts, func(a *domain.Attempt) bool { return a.Failure.Insisted }))
}

// health keeps what each endpoint's last attempt says of it.
func (f fold) health(attempts []*domain.Attempt) {
	var healthy []int64
	last, failing := map[domain.Position]*domain.Attempt{}, []*domain.Attempt{}
	for _, attempt := range attempts {
		if attempt.Failure == nil || !attempt.Failure.Stale {
			last[attempt.Endpoint] = attempt
		}
	}
	for _, attempt := range last {
		if attempt.Failure == nil {
			healthy = append(healthy, int64(attempt.Endpoint))
		} else {
			failing = append(failing, attempt)
		}
	}
	if len(healthy) > 0 {
		f.queue(`DELETE FROM hooklog.failing_endpoints WHERE endpoint = ANY($1)`, healthy)
	}
	if len(failing) > 0 {
		f.queue(`
			INSERT INTO hooklog.failing_endpoints (endpoint, failing_since, last_failure, failing_for, org, mode)
			SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::interval[], $5::text[], $6::text[])
			ON CONFLICT (endpoint) DO UPDATE
			SET failing_since = excluded.failing_since, last_failure = excluded.last_failure, failing_for = excluded.failing_for`,
			store.Column(failing, func(a *domain.Attempt) domain.Position { return a.Endpoint }),
			store.Column(failing, func(a *domain.Attempt) domain.Position { return a.Failure.Health.FailingSince }),
			store.Column(failing, func(a *domain.Attempt) domain.Position { return a.Position }),
			store.Column(failing, func(a *domain.Attempt) time.Duration { return a.Failure.Health.FailingFor }),
			store.Column(failing, func(a *domain.Attempt) string { return a.Org }),
			store.Column(failing, func(a *domain.Attempt) string { return a.Mode }))
	}
}
