package projections

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// tables are the projections. The listings are indexes of the log itself.
var tables = []string{"objects", "schedule", "dead_letters", "failing_endpoints", "replay_tallies", "late_events", "traffic"}

// Difference counts the rows by which a projection differs from what the log says.
type Difference struct {
	Table          string
	Missing, Extra int
}

// RebuildReport is what a rebuild or a check found.
type RebuildReport struct {
	Facts       int
	Differences []Difference
}

// rebuild folds the whole log into temporary tables, holding no lock that nodes need.
type rebuild struct {
	store    *store.Store
	conn     *pgx.Conn
	position domain.Position
	horizon  domain.Position // of the last checkpoint
	report   RebuildReport
}

// Check compares the projections with the log, and changes nothing.
func Check(ctx context.Context, s *store.Store) (RebuildReport, error) {
	return rebuildAnd(ctx, s, func(r *rebuild) error {
		return pgx.BeginTxFunc(ctx, r.conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(pgx.Tx) error {
			return r.compare(ctx)
		})
	})
}

// Rebuild makes the projections what the log says. Nodes may keep running:
// appends wait only while the last few facts are folded and the differences written.
func Rebuild(ctx context.Context, s *store.Store) (RebuildReport, error) {
	if err := s.AddPartitions(ctx); err != nil {
		return RebuildReport{}, err
	}
	return rebuildAnd(ctx, s, func(r *rebuild) error {
		return s.AppendOn(ctx, r.conn, func(a *store.Append) error {
			if err := r.compare(ctx); err != nil {
				return err
			}
			for _, difference := range r.report.Differences {
				a.Batch.Queue(fmt.Sprintf(`DELETE FROM hooklog.%s`, difference.Table))
				a.Batch.Queue(fmt.Sprintf(`INSERT INTO hooklog.%[1]s SELECT * FROM pg_temp.%[1]s`, difference.Table))
			}
			a.Now = max(a.Now, r.position+1) // in case hooklog.heads was lost too
			a.Write(&domain.Facts{Changes: []*domain.Change{{
				Position: a.Next(), Kind: domain.KindLog, Audit: domain.Audit{Actor: domain.SystemActor, Action: domain.Rebuilt},
			}}})
			return nil
		})
	})
}

func rebuildAnd(ctx context.Context, s *store.Store, finish func(*rebuild) error) (RebuildReport, error) {
	conn, err := s.ConnectForMaintenance(ctx)
	if err != nil {
		return RebuildReport{}, err
	}
	defer conn.Close(ctx)

	setup := `SET temp_buffers = '128MB';`
	for _, table := range tables {
		setup += fmt.Sprintf(`CREATE TEMPORARY TABLE %[1]s (LIKE hooklog.%[1]s INCLUDING ALL);`, table)
	}
	if _, err := conn.Exec(ctx, setup); err != nil {
		return RebuildReport{}, fmt.Errorf("create scratch tables: %w", err)
	}
	r := &rebuild{store: s, conn: conn}
	if err := r.foldToCheckpoint(ctx); err != nil {
		return r.report, err
	}
	for range 3 { // each pass leaves less for the next
		if err := r.foldRest(ctx); err != nil {
			return r.report, err
		}
	}
	err = finish(r)
	return r.report, err
}

// vacuumEvery is in facts. No autovacuum visits a temporary table.
const vacuumEvery = 1_000_000

func (r *rebuild) foldRest(ctx context.Context) error {
	last, err := store.LastPosition(ctx, r.conn)
	if err != nil {
		return err
	}
	return r.foldThrough(ctx, last)
}

func (r *rebuild) foldThrough(ctx context.Context, last domain.Position) (err error) {
	for err == nil && r.position < last {
		var facts domain.Facts
		if facts, r.position, err = store.ReadPage(ctx, r.conn, r.position, last); err != nil {
			return err
		}
		batch := store.IndexedBatch()
		fold{batch: batch, scratch: true}.facts(&facts)
		err = r.conn.SendBatch(ctx, batch).Close()

		before := r.report.Facts
		r.report.Facts += facts.Len()
		if err == nil && before/vacuumEvery < r.report.Facts/vacuumEvery && r.conn.PgConn().TxStatus() == 'I' {
			_, err = r.conn.Exec(ctx, `VACUUM pg_temp.schedule`)
		}
	}
	return err
}

// compare folds what is left, and must run where nothing new can become visible.
func (r *rebuild) compare(ctx context.Context) error {
	if err := r.foldRest(ctx); err != nil {
		return err
	}
	if err := r.acceptExpiredTraffic(ctx); err != nil {
		return fmt.Errorf("copy expired traffic: %w", err)
	}
	for _, table := range tables {
		difference := Difference{Table: table}
		err := r.conn.QueryRow(ctx, fmt.Sprintf(`
			SELECT (SELECT count(*) FROM (TABLE pg_temp.%[1]s EXCEPT ALL TABLE hooklog.%[1]s) AS missing),
			       (SELECT count(*) FROM (TABLE hooklog.%[1]s EXCEPT ALL TABLE pg_temp.%[1]s) AS extra)`, table),
		).Scan(&difference.Missing, &difference.Extra)
		if err != nil {
			return fmt.Errorf("compare %s: %w", table, err)
		}
		if difference.Missing+difference.Extra > 0 {
			r.report.Differences = append(r.report.Differences, difference)
		}
	}
	return nil
}
