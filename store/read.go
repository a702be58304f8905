package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

const between = `WHERE position > $1 AND position <= $2 ORDER BY position`

// ReadNews reads what nodes must know of (after, through]: events without their
// bodies, changes and steps. complete is false if there are more than limit of
// one kind, or if no recent append ended at after: the database may have been
// restored to before it, and appended to since.
func ReadNews(ctx context.Context, q Querier, after, through domain.Position, limit int) (facts domain.Facts, complete bool, err error) {
	var continues bool
	batch := IndexedBatch()
	batch.Queue(`SELECT $1::bigint = 0 OR EXISTS (SELECT FROM hooklog.heads WHERE position = $1)`, after).QueryRow(ScanInto(&continues))
	EventHeaders.QueueSelect(batch, &facts.Events, between+` LIMIT $3`, after, through, limit+1)
	Changes.QueueSelect(batch, &facts.Changes, between+` LIMIT $3`, after, through, limit+1)
	Steps.QueueSelect(batch, &facts.Steps, between+` LIMIT $3`, after, through, limit+1)
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return facts, false, fmt.Errorf("read the log: %w", err)
	}
	return facts, continues && max(len(facts.Events), len(facts.Changes), len(facts.Steps)) <= limit, nil
}

// ReadPage reads the next page of all that the projections fold, from
// (after, through], and returns the position where the page ends.
func ReadPage(ctx context.Context, q Querier, after, through domain.Position) (facts domain.Facts, end domain.Position, err error) {
	bound := IndexedBatch()
	bound.Queue(`SELECT least($2::bigint,
		(SELECT position FROM hooklog.events `+between+` OFFSET 2000 LIMIT 1),
		(SELECT position FROM hooklog.changes `+between+` OFFSET 2000 LIMIT 1),
		(SELECT position FROM hooklog.attempts `+between+` OFFSET 10000 LIMIT 1),
		(SELECT position FROM hooklog.steps `+between+` OFFSET 100 LIMIT 1))`, after, through).QueryRow(ScanInto(&end))
	if err := q.SendBatch(ctx, bound).Close(); err != nil {
		return facts, 0, fmt.Errorf("page the log: %w", err)
	}
	batch := IndexedBatch()
	EventHeaders.QueueSelect(batch, &facts.Events, between, after, end)
	Changes.QueueSelect(batch, &facts.Changes, between, after, end)
	Attempts.QueueSelect(batch, &facts.Attempts, between, after, end)
	Steps.QueueSelect(batch, &facts.Steps, between, after, end)
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return facts, 0, fmt.Errorf("read the log: %w", err)
	}
	return facts, end, nil
}

// ReadEvents fetches whole events by position. One that retention has removed is left out.
func ReadEvents(ctx context.Context, q Querier, positions []domain.Position) (map[domain.Position]*domain.Event, error) {
	var events []*domain.Event
	batch := IndexedBatch()
	Events.QueueSelect(batch, &events, `WHERE position = ANY($1)`, positions)
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("read events: %w", err)
	}
	byPosition := make(map[domain.Position]*domain.Event, len(events))
	for _, event := range events {
		byPosition[event.Position] = event
	}
	return byPosition, nil
}

// ReadChange fetches the change at a position.
func ReadChange(ctx context.Context, q Querier, position domain.Position) (*domain.Change, error) {
	rows, _ := q.Query(ctx, Changes.Select(`WHERE position = $1`), position)
	return pgx.CollectOneRow(rows, Changes.Scan)
}

// LastPosition finds the head from the log itself, without hooklog.heads.
func LastPosition(ctx context.Context, q Querier) (last domain.Position, err error) {
	err = q.QueryRow(ctx, `SELECT greatest(0,
		(SELECT max(position) FROM hooklog.events), (SELECT max(position) FROM hooklog.duplicates),
		(SELECT max(position) FROM hooklog.changes), (SELECT max(position) FROM hooklog.attempts),
		(SELECT max(position) FROM hooklog.steps))`).Scan(&last)
	return last, err
}
