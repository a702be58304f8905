package store

import (
	"context"
	"fmt"
	"time"
)

// KeepTidy adds partitions ahead of time and clears out disposable rows, until ctx ends.
func (s *Store) KeepTidy(ctx context.Context) {
	for Sleep(ctx, time.Minute) {
		if err := s.tidy(ctx); err != nil && ctx.Err() == nil {
			s.Log.Warn().Err(err).Msg("could not tidy up; trying again in a minute")
		}
	}
}

func (s *Store) tidy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := s.AddPartitions(ctx); err != nil {
		return err
	}
	// The last minute's stay, for a node that is catching up to find its own.
	if _, err := s.Work.Exec(ctx, `
		DELETE FROM hooklog.heads WHERE position < (SELECT max(position) FROM hooklog.heads WHERE position < $1)`,
		s.Now().Add(-time.Minute)); err != nil {
		return fmt.Errorf("clear old heads: %w", err)
	}
	if _, err := s.Work.Exec(ctx, `DELETE FROM hooklog.logins WHERE expires < $1`, s.Now()); err != nil {
		return fmt.Errorf("clear expired logins: %w", err)
	}
	for {
		// In pages, since an append that reuses one of these keys waits for its row.
		cleared, err := s.Work.Exec(ctx, `
			DELETE FROM hooklog.idempotency_keys WHERE ctid = ANY (ARRAY(
				SELECT ctid FROM hooklog.idempotency_keys WHERE expires < $1 ORDER BY expires LIMIT 5000 FOR UPDATE SKIP LOCKED))`, s.Now())
		if err != nil {
			return fmt.Errorf("clear expired idempotency keys: %w", err)
		}
		if cleared.RowsAffected() == 0 {
			return nil
		}
	}
}
