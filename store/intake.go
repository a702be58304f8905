package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Emitted is a row of the intake.
type Emitted struct {
	Serial int64
	domain.Draft
}

// Serials is an inclusive range of intake rows. The zero value is empty.
type Serials struct{ First, Last int64 }

// Empty reports whether the range holds nothing.
func (s Serials) Empty() bool { return s.Last == 0 || s.First > s.Last }

// Intake is the mover's view of hooklog.intake, and its hold on the gate.
// It is for one goroutine.
type Intake struct {
	store    *Store
	conn     *pgx.Conn // nil behind a pooler, where there is no gate to hold
	HasGate  bool
	snapshot string // rows that it could see have been moved; kept in memory only
}

// seesNothing is a snapshot from before every transaction.
const seesNothing = "1:1:"

// OpenIntake is for the holder of IntakeLane. It ends the session of any
// predecessor that still holds the gate, which would make every emitter notify.
func (s *Store) OpenIntake(ctx context.Context) (*Intake, error) {
	intake := &Intake{store: s, snapshot: seesNothing}
	if s.pooled {
		return intake, nil
	}
	err := s.evict(ctx, s.Work, gateLock, 0)
	if err == nil {
		intake.conn, err = s.ConnectDirect(ctx)
	}
	return intake, err
}

// Close gives up the gate.
func (i *Intake) Close(ctx context.Context) {
	if i.conn != nil {
		i.conn.Close(ctx)
	}
}

// CanSleep reports whether there is a gate to sleep behind.
func (i *Intake) CanSleep() bool { return i.conn != nil }

// TryGate asks emitters to notify from now on. It fails, rather than wait, while one is committing.
func (i *Intake) TryGate(ctx context.Context) error {
	return i.conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, lockClass, gateLock).Scan(&i.HasGate)
}

// ReleaseGate lets emitters commit without notifying.
func (i *Intake) ReleaseGate(ctx context.Context) error {
	i.HasGate = false
	_, err := i.conn.Exec(ctx, `SELECT pg_advisory_unlock($1, $2)`, lockClass, gateLock)
	return err
}

// Look finds the rows committed since the last look. The caller moves them all,
// or opens a new Intake.
//
// It asks which rows the last snapshot could not see. Reading past a remembered
// serial would lose a late commit, and a full scan would walk every dead row
// that an old snapshot pins.
func (i *Intake) Look(ctx context.Context) (Serials, error) {
	var q Querier = i.store.Work
	if i.conn != nil {
		q = i.conn // which also proves that the gate is still held
	}
	var found Serials
	var rewound bool
	batch := IndexedBatch()
	batch.Queue(`
		WITH fresh AS MATERIALIZED (
			SELECT serial FROM hooklog.intake WHERE xid >= pg_snapshot_xmax($1::text::pg_snapshot)
			UNION ALL
			SELECT serial FROM hooklog.intake WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip($1::text::pg_snapshot)))
		)
		SELECT coalesce(min(serial), 0), coalesce(max(serial), 0), pg_current_snapshot()::text,
		       pg_snapshot_xmax(pg_current_snapshot()) < pg_snapshot_xmax($1::text::pg_snapshot)
		FROM fresh`, i.snapshot).QueryRow(ScanInto(&found.First, &found.Last, &i.snapshot, &rewound))
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return found, fmt.Errorf("look at the intake: %w", err)
	}
	if rewound { // a pooler has led us to another server
		i.snapshot = seesNothing
	}
	return found, nil
}

// Read fetches the first page of a range, in the order of the emits.
func (i *Intake) Read(ctx context.Context, serials Serials) (page []*Emitted, err error) {
	batch := IndexedBatch()
	batch.Queue(`
		SELECT serial, hooklog.time_of(created), id, org, mode, type, coalesce(version, ''), coalesce(request_id, ''),
		       coalesce(resource_url, ''), coalesce(idempotency_key, ''), data
		FROM (
			SELECT *, sum(octet_length(data)) OVER (ORDER BY serial ROWS UNBOUNDED PRECEDING) - octet_length(data) AS bytes_before
			FROM hooklog.intake WHERE serial BETWEEN $1 AND $2 AND rejected IS NULL ORDER BY serial LIMIT 1000
		) AS page
		WHERE bytes_before < 8388608 ORDER BY serial`, serials.First, serials.Last).Query(func(rows pgx.Rows) (err error) {
		page, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Emitted, error) {
			e := new(Emitted)
			return e, row.Scan(&e.Serial, &e.EmittedAt, &e.ID, &e.Org, &e.Mode, &e.Type, &e.Version, &e.RequestID,
				&e.ResourceURL, &e.IdempotencyKey, &e.Data)
		})
		return err
	})
	if err := i.store.Work.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("read the intake: %w", err)
	}
	return page, nil
}

// Reject sets a row aside, for the operator to look at.
func (i *Intake) Reject(ctx context.Context, serial int64, cause error) error {
	i.store.Log.Error().Err(cause).Int64("serial", serial).Msg("a row of hooklog.intake cannot be logged, and stays there")
	_, err := i.store.Work.Exec(ctx, `UPDATE hooklog.intake SET rejected = $2 WHERE serial = $1`, serial, domain.Readable(cause.Error()))
	return err
}

// TakeEmitted deletes rows from the intake, and returns those that no other mover took first.
func (a *Append) TakeEmitted(ctx context.Context, serials []int64) ([]int64, error) {
	rows, _ := a.Conn.Query(ctx, `DELETE FROM hooklog.intake WHERE serial = ANY($1) RETURNING serial`, serials)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// SetMaxEventBytes gives emit the size limit that REST has.
func (s *Store) SetMaxEventBytes(ctx context.Context, limit int) error {
	_, err := s.Work.Exec(ctx, `UPDATE hooklog.limits SET max_event_bytes = $1 WHERE max_event_bytes <> $1`, limit)
	return err
}
