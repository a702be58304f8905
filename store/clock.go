package store

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/domain"
)

type clockReading struct {
	database domain.Position
	local    time.Time
}

// Now is the database's clock: its last reading, plus the time since on this
// machine's monotonic clock. Every read of the head renews the reading.
func (s *Store) Now() domain.Position {
	reading := s.clock.Load()
	return reading.database.Add(time.Since(reading.local))
}

func (s *Store) setClock(now domain.Position) { s.clock.Store(&clockReading{now, time.Now()}) }

const selectHead = `SELECT coalesce((SELECT position FROM hooklog.heads ORDER BY position DESC LIMIT 1), 0), hooklog.clock()`

// Head is the position of the last committed fact. All facts up to it are visible.
func (s *Store) Head(ctx context.Context, q Querier) (domain.Position, error) {
	var head, now domain.Position
	batch := IndexedBatch()
	batch.Queue(selectHead).QueryRow(ScanInto(&head, &now))
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return 0, fmt.Errorf("read the head of the log: %w", err)
	}
	s.setClock(now)
	return head, nil
}
