package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/hooklog/hooklog/domain"
)

// Emitted is a row of the intake.
type Emitted struct {
	Row pgtype.TID
	domain.Draft
}

// Intake is the mover's view of hooklog.intake, and its hold on the gate.
// It is for one goroutine.
type Intake struct {
	store     *Store
	conn      *pgx.Conn // nil behind a pooler, where there is no gate to hold
	HasGate   bool
	gateTried time.Time
	More      bool   // the last look left rows for the next
	snapshot  string // rows that it could see have been moved; kept in memory only
	scanned   time.Time

	unvacuumed int // rows moved since the last vacuum
	vacuuming  sync.Mutex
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
		config := s.DirectConfig()
		s.links.watch(config)
		intake.conn, err = pgx.ConnectConfig(ctx, config)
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

// TryGate asks emitters to notify from now on. It fails, rather than wait, while one is looking at the gate.
func (i *Intake) TryGate(ctx context.Context) error {
	i.gateTried = time.Now()
	return i.conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, lockClass, gateLock).Scan(&i.HasGate)
}

// Nap is how long the mover may sleep without a notification. A transaction that
// emitted before the gate was taken commits in silence, so the naps start short:
// it is found within half the time that it stayed open.
func (i *Intake) Nap() time.Duration {
	return min(2*time.Millisecond+time.Since(i.gateTried)/2, i.store.PollInterval())
}

// ReleaseGate lets emitters commit without notifying.
func (i *Intake) ReleaseGate(ctx context.Context) error {
	i.HasGate = false
	_, err := i.conn.Exec(ctx, `SELECT pg_advisory_unlock($1, $2)`, lockClass, gateLock)
	return err
}

// A look finds at most maxLook rows, in pages of at most maxPageRows and about maxPageBytes.
const (
	maxLook      = 500_000
	maxPageRows  = 1000
	maxPageBytes = 8 << 20
)

// backlogTimeout allows for sorting all that was emitted during a long outage.
const backlogTimeout = 10 * time.Minute

// Look finds the rows committed since the last look, in the order of their
// emits. The caller moves them all, or opens a new Intake.
//
// It asks which rows the last snapshot could not see. Reading past a remembered
// id would lose a late commit, and a full scan would walk every dead row that
// an old snapshot pins.
func (i *Intake) Look(ctx context.Context) (pages [][]pgtype.TID, err error) {
	// A pooler can hide a crash or a failover, after which transaction ids that the snapshot saw are given out again.
	if i.conn == nil && time.Since(i.scanned) > time.Minute {
		i.snapshot = seesNothing
	}
	timeout := Timeout
	if i.snapshot == seesNothing {
		timeout, i.scanned = backlogTimeout, time.Now()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var q Querier = i.store.Work
	if i.conn != nil {
		q = i.conn // which also proves that the gate is still held
	}
	const rowsWhere = `SELECT ctid, octet_length(data) AS size, created FROM hooklog.intake WHERE rejected IS NULL AND `
	var rows []pgtype.TID
	var sizes []int
	var snapshot string
	var rewound bool
	batch := IndexedBatch()
	batch.Queue(`
		SELECT array_agg(ctid), array_agg(size), pg_current_snapshot()::text,
		       pg_snapshot_xmax(pg_current_snapshot()) < pg_snapshot_xmax($1::text::pg_snapshot)
		FROM (`+rowsWhere+`xid >= pg_snapshot_xmax($1::text::pg_snapshot)
		      UNION ALL `+rowsWhere+`xid = ANY (ARRAY(SELECT pg_snapshot_xip($1::text::pg_snapshot)))
		      ORDER BY created, ctid LIMIT $2) AS fresh`, i.snapshot, maxLook).QueryRow(ScanInto(&rows, &sizes, &snapshot, &rewound))
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("look at the intake: %w", err)
	}
	if i.More = rewound || len(rows) == maxLook; rewound { // a pooler has led us to another server
		i.snapshot = seesNothing
	} else if !i.More {
		i.snapshot = snapshot
	}
	for len(rows) > 0 {
		n := 0
		for bytes := 0; n < min(len(rows), maxPageRows) && bytes < maxPageBytes; n++ {
			bytes += sizes[n]
		}
		pages, rows, sizes = append(pages, rows[:n]), rows[n:], sizes[n:]
	}
	return pages, nil
}

// Read fetches a page.
func (i *Intake) Read(ctx context.Context, page []pgtype.TID) (emitted []*Emitted, err error) {
	batch := IndexedBatch()
	// Bytes as stored: a SQL_ASCII database may hold some that Postgres would refuse to send as UTF-8, failing the page.
	batch.Queue(`SELECT set_config('client_encoding', 'SQL_ASCII', true)`)
	batch.Queue(`
		SELECT ctid, created, id, org, mode, type, coalesce(version, ''), coalesce(request_id, ''),
		       coalesce(resource_url, ''), coalesce(idempotency_key, ''),
		       coalesce(left(traceparent, 255), ''), data
		FROM hooklog.intake WHERE ctid = ANY($1) AND rejected IS NULL`, page).Query(func(rows pgx.Rows) (err error) {
		emitted, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Emitted, error) {
			e := new(Emitted)
			return e, row.Scan(&e.Row, &e.EmittedAt, &e.ID, &e.Org, &e.Mode, &e.Type, &e.Version, &e.RequestID,
				&e.ResourceURL, &e.IdempotencyKey, &e.Traceparent, &e.Data)
		})
		return err
	})
	if err := i.store.Work.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("read the intake: %w", err)
	}
	if len(emitted) != len(page) {
		return nil, errIntakeChanged
	}
	slices.SortStableFunc(emitted, func(a, b *Emitted) int { return a.EmittedAt.Compare(b.EmittedAt) })
	return emitted, nil
}

// errIntakeChanged follows from another mover's work, or from VACUUM FULL. A new Intake finds what is left.
var errIntakeChanged = errors.New("rows of the intake were moved meanwhile")

// Reject sets a row aside, for the operator to look at.
func (i *Intake) Reject(ctx context.Context, row *Emitted, cause error) error {
	i.store.Log.Error().Err(cause).Str("event", row.ID).Msg("a row of hooklog.intake cannot be logged, and stays there")
	_, err := i.store.Work.Exec(ctx, `UPDATE hooklog.intake SET rejected = $3 WHERE ctid = $1 AND id = $2`,
		row.Row, row.ID, domain.Readable(cause.Error()))
	return err
}

// TakeEmitted deletes rows from the intake. It fails unless each is still the one that was read.
func (a *Append) TakeEmitted(ctx context.Context, emitted []*Emitted) error {
	rows, _ := a.Conn.Query(ctx, `DELETE FROM hooklog.intake WHERE ctid = ANY($1) RETURNING id`,
		Column(emitted, func(e *Emitted) pgtype.TID { return e.Row }))
	taken, err := pgx.CollectRows(rows, pgx.RowTo[string])
	read := Column(emitted, func(e *Emitted) string { return e.ID })
	slices.Sort(taken)
	slices.Sort(read)
	if err == nil && !slices.Equal(taken, read) {
		return errIntakeChanged
	}
	return err
}
