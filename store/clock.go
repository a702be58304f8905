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

// setClock takes a reading that the database made at some time since asked. That
// bounds its clock from both sides; within the bounds the last estimate stands,
// so a reply that was noticed late does not set the clock back.
func (s *Store) setClock(reading domain.Position, asked time.Time) {
	now := time.Now()
	estimate := reading
	if last := s.clock.Load(); last != nil {
		estimate = last.database.Add(now.Sub(last.local))
	}
	if estimate < reading || estimate > reading.Add(now.Sub(asked)) {
		estimate = reading
	}
	s.clock.Store(&clockReading{estimate, now})
}

const selectHead = `SELECT coalesce((SELECT position FROM hooklog.heads ORDER BY position DESC LIMIT 1), 0), hooklog.clock()`

// Head is the position of the last committed fact. All facts up to it are visible.
func (s *Store) Head(ctx context.Context, q Querier) (domain.Position, error) {
	var head, now domain.Position
	batch, asked := IndexedBatch(), time.Now()
	batch.Queue(selectHead).QueryRow(ScanInto(&head, &now))
	if err := q.SendBatch(ctx, batch).Close(); err != nil {
		return 0, fmt.Errorf("read the head of the log: %w", err)
	}
	s.setClock(now, asked)
	return head, nil
}
