package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// PartitionedTables are the tables of the log that have a partition for each UTC day.
var PartitionedTables = []string{"events", "duplicates", "attempts", "steps"}

// AddPartitions makes sure of today's partitions and tomorrow's.
func (s *Store) AddPartitions(ctx context.Context) error {
	batch := new(pgx.Batch) // one round trip, so that a node which dies here does not keep the lock
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	batch.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, lockClass, schemaLock)
	for _, table := range PartitionedTables {
		for _, days := range []int{0, 1} {
			batch.Queue(`CALL hooklog.add_partition($1, hooklog.clock() + $2::integer * 86400000000)`, table, days)
		}
	}
	batch.Queue(`COMMIT`)
	if err := s.Work.SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("add partitions: %w", err)
	}
	return nil
}
