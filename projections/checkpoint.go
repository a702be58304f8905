package projections

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// A checkpoint is the change that moves the Horizon. The schedule and the dead
// letters are folded event by event, so they stay right when whole events leave
// the log. These tables sum up many events, so the checkpoint carries their rows.
var carriedTables = []string{"failing_endpoints", "replay_tallies", "late_events"}

// forgetObjects drops, at a checkpoint, the deleted objects that nothing refers to.
const forgetObjects = `DELETE FROM hooklog.objects WHERE kind IN ('replay', 'notice', 'erasure') AND deleted AND number < $1`

// horizon is as the last checkpoint left it, or at the start of time.
func (d *Directory) horizon() domain.Horizon {
	if horizon := Find[*domain.Horizon](d, domain.HorizonID); horizon != nil {
		return *horizon
	}
	return domain.Horizon{Meta: domain.Meta{ID: domain.HorizonID}}
}

// Expired reports whether an event is past retention. It is in the log only until
// what is owed of it has been settled, and no new delivery of it may be opened.
func (d *Directory) Expired(event domain.Position) bool { return event < d.horizon().Before }

// checkpoint moves the horizon and returns its own position. It must be the transaction's only fact.
func (tx *Tx) checkpoint(before domain.Position) (domain.Position, error) {
	horizon := tx.Directory.horizon()
	horizon.Before = max(horizon.Before, before)

	batch := new(pgx.Batch)
	batch.Queue(forgetObjects, horizon.Before)
	batch.Queue(`DELETE FROM hooklog.replay_tallies WHERE NOT EXISTS (SELECT FROM hooklog.objects WHERE kind = 'replay' AND number = replay)`)
	batch.Queue(`DELETE FROM hooklog.failing_endpoints
		WHERE (SELECT deleted FROM hooklog.objects WHERE kind = 'webhook_endpoint' AND number = endpoint)`)
	batch.Queue(`DELETE FROM hooklog.late_events WHERE position < (SELECT least(min(position), $1) FROM hooklog.events)`, horizon.Before)
	audit := domain.Audit{Actor: domain.SystemActor, Details: map[string]any{}}
	for _, table := range carriedTables {
		rows := new(json.RawMessage)
		audit.Details[table] = rows
		batch.Queue(`SELECT coalesce(json_agg(t), '[]') FROM hooklog.` + table + ` t`).QueryRow(func(row pgx.Row) error { return row.Scan(rows) })
	}
	if err := tx.Conn.SendBatch(tx.ctx, batch).Close(); err != nil {
		return 0, fmt.Errorf("take a checkpoint: %w", err)
	}
	tx.Put(&horizon, audit)
	return horizon.Updated, nil
}

// foldToCheckpoint folds what retention has left of the log up to the last
// checkpoint, and then puts right what the missing facts made wrong.
func (r *rebuild) foldToCheckpoint(ctx context.Context) error {
	var horizon domain.Horizon
	err := r.conn.QueryRow(ctx, `SELECT state FROM hooklog.changes WHERE kind = $1 AND id = $2 ORDER BY position DESC LIMIT 1`,
		domain.KindLog, domain.HorizonID).Scan(&horizon)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("find the last checkpoint: %w", err)
	}
	r.horizon = horizon.Before
	if err := r.foldThrough(ctx, horizon.Updated); err != nil {
		return err
	}

	batch := new(pgx.Batch)
	fold{batch: batch, scratch: true}.queue(forgetObjects, horizon.Before)
	for _, table := range carriedTables {
		batch.Queue(`DELETE FROM pg_temp.` + table)
		batch.Queue(fmt.Sprintf(`
			INSERT INTO pg_temp.%[1]s SELECT carried.*
			FROM hooklog.changes c, jsonb_populate_recordset(NULL::hooklog.%[1]s, c.details->'%[1]s') AS carried
			WHERE c.position = $1`, table), horizon.Updated)
	}
	gone, bounds := ` r WHERE event < @horizon AND NOT `+inLog("r.event"), pgx.NamedArgs{"horizon": horizon.Before}
	batch.Queue(`DELETE FROM pg_temp.schedule`+gone, bounds)
	batch.Queue(`DELETE FROM pg_temp.dead_letters`+gone, bounds)
	// Those that a prune has yet to clear are no damage.
	batch.Queue(`INSERT INTO pg_temp.dead_letters SELECT * FROM hooklog.dead_letters`+gone, bounds)
	if err := r.conn.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("restore the last checkpoint: %w", err)
	}
	return nil
}
