package store

import (
	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// QueueErasure rewrites the log so that it holds nothing of the events' payloads: not
// in their bodies, nor in what receivers answered. No projection holds any.
func QueueErasure(batch *pgx.Batch, events ...*domain.Event) {
	positions := Column(events, func(e *domain.Event) domain.Position { return e.Position })
	batch.Queue(`SELECT set_config('hooklog.exception', 'erasure', true)`)
	batch.Queue(`
		UPDATE hooklog.events SET body = ($2::bytea[])[array_position($1::bigint[], position)], resource_id = ''
		WHERE position = ANY($1)`, positions, Column(events, (*domain.Event).ErasedBody))
	batch.Queue(`UPDATE hooklog.attempts SET response_body = NULL WHERE event = ANY($1) AND response_body IS NOT NULL`, positions)
}
