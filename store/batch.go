package store

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// useIndexes pins plans for one transaction. The schedule swings between empty
// and millions of rows, and a plan made for the empty one would scan them all.
const useIndexes = `set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
	set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`

// IndexedBatch starts a pipeline whose statements use indexes whatever the statistics say.
func IndexedBatch() *pgx.Batch {
	batch := new(pgx.Batch)
	batch.Queue(`SELECT ` + useIndexes)
	return batch
}

// QueryIndexed runs one query in an IndexedBatch. Its plan is made once for
// each connection, which matters with a month of partitions to plan for.
func QueryIndexed[T any](ctx context.Context, q Querier, scan pgx.RowToFunc[T], sql string, args ...any) (found []T, err error) {
	batch := IndexedBatch()
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	err = q.SendBatch(ctx, batch).Close()
	return found, err
}

// ScanInto is the callback for a queued query that returns one row.
func ScanInto(targets ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(targets...) }
}

// Column is one field of every row, to be sent as an array and unnested: a
// batch of any size is then one statement.
func Column[Row, Value any](rows []Row, field func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}

// ArrayLiteral spells one row's array for a Column, since unnest would flatten an array of arrays.
func ArrayLiteral(positions []domain.Position) string {
	literal := append(make([]byte, 0, 17*len(positions)+2), '{')
	for i, p := range positions {
		if i > 0 {
			literal = append(literal, ',')
		}
		literal = strconv.AppendInt(literal, int64(p), 10)
	}
	return string(append(literal, '}'))
}
