package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hooklog/hooklog/domain"
)

// RetentionDays is HOOKLOG_RETENTION_DAYS as the node that started last had it.
func (s *Store) RetentionDays(ctx context.Context) (days int, err error) {
	if err := s.Work.QueryRow(ctx, `SELECT hooklog.retention_days()`).Scan(&days); err != nil {
		return 0, fmt.Errorf("read the days of retention: %w", err)
	}
	return days, nil
}

// SetRetentionDays sets the retention of the whole cluster.
func (s *Store) SetRetentionDays(ctx context.Context, days int) error {
	if current, err := s.RetentionDays(ctx); err != nil || current == days {
		return err
	}
	_, err := s.Work.Exec(ctx, fmt.Sprintf(`
		SELECT pg_advisory_xact_lock(%d, %d);
		CREATE OR REPLACE FUNCTION hooklog.retention_days() RETURNS integer LANGUAGE sql STABLE RETURN %d`,
		lockClass, schemaLock, days))
	return err
}

// WithMaintenanceLock runs work while no rebuild or other prune does. Unlike
// ConnectForMaintenance it passes a pooler: an otherwise empty transaction holds the lock.
func (s *Store) WithMaintenanceLock(ctx context.Context, work func() error) error {
	conn, err := pgx.ConnectConfig(ctx, s.DirectConfig())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
		return err
	}
	// A statement that waited for the lock would hold a snapshot, which its holder may be waiting out.
	for {
		var locked bool
		err := conn.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1, $2)`, pgx.QueryExecModeSimpleProtocol, lockClass, maintenanceLock).Scan(&locked)
		if err != nil {
			return fmt.Errorf("wait for other maintenance: %w", err)
		}
		if locked {
			return work()
		}
		Sleep(ctx, 250*time.Millisecond)
	}
}

// Partition is one UTC day of a table of the log.
type Partition struct {
	Table, Name  string
	Starts, Ends domain.Position
	Attached     bool
	Detaching    bool // a detach was interrupted; queries no longer see its rows
}

// Visible reports whether the partition's rows are still part of the log.
func (p Partition) Visible() bool { return p.Attached && !p.Detaching }

// Partitions lists those of some tables, oldest first, but before all any that is half dropped.
func (s *Store) Partitions(ctx context.Context, tables ...string) ([]Partition, error) {
	rows, _ := s.Work.Query(ctx, `
		SELECT 'hooklog.' || parent, 'hooklog.' || name, starts, ends, inhrelid IS NOT NULL, inhdetachpending IS TRUE
		FROM unnest($1::text[]) AS parent, hooklog.days(parent)
		LEFT JOIN pg_inherits ON inhrelid = to_regclass('hooklog.' || name)
		ORDER BY inhdetachpending IS FALSE, starts`, tables)
	partitions, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Partition])
	if err != nil {
		return nil, fmt.Errorf("list partitions: %w", err)
	}
	return partitions, nil
}

// dropPatience bounds the wait for a partition's readers. Appends do not queue
// behind that wait, but the creation of tomorrow's partition can.
const dropPatience = time.Minute

// DropPartition removes a day of the log, or finishes doing so.
func (s *Store) DropPartition(ctx context.Context, p Partition) error {
	ctx, cancel := context.WithTimeout(ctx, dropPatience)
	defer cancel()

	var err error
	if detach := `ALTER TABLE ` + p.Table + ` DETACH PARTITION ` + p.Name; p.Detaching {
		_, err = s.Work.Exec(ctx, detach+` FINALIZE`)
	} else if p.Attached {
		_, err = s.Work.Exec(ctx, detach+` CONCURRENTLY`)
	}
	if err == nil {
		_, err = s.Work.Exec(ctx, `DROP TABLE `+p.Name)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s cannot be dropped until a long transaction ends (see pg_stat_activity); the next prune carries on", p.Name)
	}
	if err != nil {
		return fmt.Errorf("drop %s: %w", p.Name, err)
	}
	return nil
}

// DeleteExpired runs a DELETE as retention, which the log's tables allow, and counts its rows.
func (s *Store) DeleteExpired(ctx context.Context, sql string, args ...any) (deleted int64, err error) {
	batch := new(pgx.Batch) // one round trip, so that a node which stalls here keeps no row locked
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	batch.Queue(`SET LOCAL hooklog.exception = 'retention'`)
	batch.Queue(sql, args...).Exec(func(tag pgconn.CommandTag) error {
		deleted = tag.RowsAffected()
		return nil
	})
	batch.Queue(`COMMIT`)
	err = s.Reads.SendBatch(ctx, batch).Close()
	return deleted, err
}
