package store

import (
	"context"
	"fmt"
	"time"
)

// IntakeCount is the committed emits that are not in the log.
type IntakeCount struct {
	Waiting, Rejected int
	Oldest            time.Duration // of those waiting
}

// CountIntake reads the whole intake, so callers ration it.
func (s *Store) CountIntake(ctx context.Context) (count IntakeCount, err error) {
	err = s.Reads.QueryRow(ctx, `
		SELECT count(*) - count(rejected), count(rejected),
		       greatest('0', clock_timestamp() - min(created) FILTER (WHERE rejected IS NULL))
		FROM hooklog.intake`).Scan(&count.Waiting, &count.Rejected, &count.Oldest)
	if err != nil {
		return count, fmt.Errorf("count the intake: %w", err)
	}
	return count, nil
}
