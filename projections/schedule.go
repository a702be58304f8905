package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Feed is one of the orders in which an endpoint's part of the schedule is read.
type Feed int

// The feeds.
const (
	FirstAttempts Feed = iota // of live events, by event
	DueAgain                  // retries, redeliveries and replays, by due time
	InOrder                   // all, by event
)

// Cursor is a place in a feed. Reading on from one keeps a reader from walking
// again over the dead rows that an old snapshot pins.
type Cursor struct{ Due, Event domain.Position }

// Before reports whether c comes before other.
func (c Cursor) Before(other Cursor) bool {
	return c.Due < other.Due || c.Due == other.Due && c.Event < other.Event
}

// Want asks for the next rows of one endpoint's feed.
type Want struct {
	Endpoint domain.Position
	Feed     Feed
	After    Cursor
	Limit    int

	// Rows is the answer. For DueAgain it is the rows that are due, then the first that is not.
	Rows []domain.Owed
}

const owedColumns = `endpoint, event, size, round, trigger, replay, counted,
	due, attempts, tries, last_try, spent, insisted`

func owedTargets(o *domain.Owed) []any {
	return []any{
		&o.Endpoint, &o.Event, &o.Size, &o.Round, &o.Trigger, &o.Replay, &o.Counted,
		&o.Due, &o.Attempts, &o.Tries, &o.LastTry, &o.Spent, &o.Insisted,
	}
}

// ReadSchedule answers the wants of any number of endpoints in one query.
func ReadSchedule(ctx context.Context, q store.Querier, now domain.Position, wants []*Want) error {
	const rowsOf = `SELECT ` + owedColumns + ` FROM hooklog.schedule WHERE endpoint = w.endpoint AND `
	batch := store.IndexedBatch()
	batch.Queue(`
		SELECT w.n - 1, owed.*
		FROM unnest($1::bigint[], $2::integer[], $3::bigint[], $4::bigint[], $5::integer[])
		     WITH ORDINALITY AS w (endpoint, feed, due, event, page, n),
		LATERAL (
			(`+rowsOf+`w.feed <> $6 AND event > w.event AND (due = 0 OR w.feed = $7) ORDER BY event LIMIT w.page)
			UNION ALL
			(`+rowsOf+`w.feed = $6 AND due > 0 AND (due, event) > (w.due, w.event) AND due <= $8 ORDER BY due, event LIMIT w.page)
			UNION ALL
			(`+rowsOf+`w.feed = $6 AND due > 0 AND due > $8 ORDER BY due, event LIMIT 1)
		) AS owed`,
		store.Column(wants, func(w *Want) int64 { return int64(w.Endpoint) }),
		store.Column(wants, func(w *Want) int { return int(w.Feed) }),
		store.Column(wants, func(w *Want) int64 { return int64(w.After.Due) }),
		store.Column(wants, func(w *Want) int64 { return int64(w.After.Event) }),
		store.Column(wants, func(w *Want) int { return w.Limit }),
		int(DueAgain), int(InOrder), now,
	).Query(func(rows pgx.Rows) error {
		var n int
		var owed domain.Owed
		_, err := pgx.ForEachRow(rows, append([]any{&n}, owedTargets(&owed)...), func() error {
			wants[n].Rows = append(wants[n].Rows, owed)
			return nil
		})
		return err
	})
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("read the schedule: %w", err)
	}
	return nil
}

// owingEndpoints lists the endpoints on the schedule with one index probe each, however long their backlogs.
const owingEndpoints = `
	WITH RECURSIVE owing (endpoint) AS (
		SELECT min(endpoint) FROM hooklog.schedule
		UNION ALL
		SELECT (SELECT min(endpoint) FROM hooklog.schedule WHERE endpoint > owing.endpoint) FROM owing WHERE endpoint IS NOT NULL
	)
	SELECT endpoint FROM owing WHERE endpoint IS NOT NULL`

// ReadUnsettled lists the endpoints that are owed something or are failing, with their health.
func ReadUnsettled(ctx context.Context, q store.Querier) (map[domain.Position]domain.Health, error) {
	unsettled := map[domain.Position]domain.Health{}
	collect := func(rows pgx.Rows) error {
		var endpoint domain.Position
		var health domain.Health
		_, err := pgx.ForEachRow(rows, []any{&endpoint, &health.FailingSince, &health.FailingFor}, func() error {
			unsettled[endpoint] = health
			return nil
		})
		return err
	}
	batch := store.IndexedBatch()
	batch.Queue(`SELECT endpoint, 0::bigint, interval '0' FROM (` + owingEndpoints + `) AS owing`).Query(collect)
	batch.Queue(`SELECT endpoint, failing_since, failing_for FROM hooklog.failing_endpoints`).Query(collect)
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("find the endpoints that have work: %w", err)
	}
	return unsettled, nil
}

// ReadHealth returns the current run of failures of those endpoints that have one.
func ReadHealth(ctx context.Context, q store.Querier, endpoints ...*domain.Endpoint) (map[domain.Position]domain.Health, error) {
	rows, _ := q.Query(ctx, `
		SELECT endpoint, failing_since, failing_for
		FROM unnest($1::bigint[], $2::bigint[]) AS wanted (endpoint, health_from) JOIN hooklog.failing_endpoints USING (endpoint)
		WHERE failing_since >= health_from`,
		store.Column(endpoints, func(e *domain.Endpoint) domain.Position { return e.Number }),
		store.Column(endpoints, func(e *domain.Endpoint) domain.Position { return e.HealthFrom }))
	failing := map[domain.Position]domain.Health{}
	var endpoint domain.Position
	var health domain.Health
	_, err := pgx.ForEachRow(rows, []any{&endpoint, &health.FailingSince, &health.FailingFor}, func() error {
		failing[endpoint] = health
		return nil
	})
	return failing, err
}
