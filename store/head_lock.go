package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// stallLimit is how long a node may hold the head lock without talking to Postgres.
const stallLimit = 3 * time.Second

// Whatever the database's defaults say, an append is flushed before it is
// acknowledged, and hears the warning that a standby did not confirm it.
const lockHead = `SELECT ` + useIndexes + `, set_config('lock_timeout', '1s', true), set_config('client_min_messages', 'warning', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END,
	pg_advisory_xact_lock($1, $2)`

// beginAppend takes the lock last, and reads nothing in that statement, whose snapshot predates its wait.
func beginAppend() *pgx.Batch {
	batch := new(pgx.Batch)
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	batch.Queue(lockHead, lockClass, headLock)
	return batch
}

func (s *Store) takeHead(ctx context.Context, conn *pgx.Conn) (*Append, error) {
	for {
		a := &Append{Conn: conn, Batch: new(pgx.Batch), store: s}
		var now domain.Position
		begin, asked := beginAppend(), time.Now()
		begin.Queue(selectHead).QueryRow(ScanInto(&a.Head, &now))
		err := conn.SendBatch(ctx, begin).Close()
		if err == nil {
			s.setClock(now, asked)
			a.Now, a.last = max(now, a.Head+1), a.Head
			return a, nil
		}
		if sqlState(err) != lockNotAvailable {
			return nil, fmt.Errorf("take the head lock: %w", err)
		}
		rollback(ctx, conn)
		if err := s.evict(ctx, conn, headLock, stallLimit); err != nil {
			return nil, err
		}
	}
}

// evict ends the backend that holds a lock, if it has waited that long for its
// client. No server timeout covers a node that froze in the middle of a pipeline.
func (s *Store) evict(ctx context.Context, q Querier, lock int, stalled time.Duration) error {
	ended, err := q.Exec(ctx, `
		SELECT pg_terminate_backend(pid)
		FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ($1, $2, 2) AND mode = 'ExclusiveLock' AND granted
		  AND datname = current_database() AND pid <> pg_backend_pid()
		  AND wait_event_type = 'Client' AND state_change <= clock_timestamp() - $3::interval`,
		lockClass, lock, stalled)
	if err != nil {
		return fmt.Errorf("end a stalled node's connection: %w", err)
	}
	if ended.RowsAffected() > 0 {
		s.Log.Warn().Msg("ended the connection of a stalled node that held a lock")
	}
	return nil
}
