package store

import (
	"context"
	"time"
)

const (
	vacuumAfterRows = 10_000
	// vacuumRest is how many times its own length a vacuum is followed by none.
	// Under an old snapshot each one reads more rows, and frees none.
	vacuumRest = 30
)

// NoteMoved vacuums the intake in the background once enough rows have left it. Emits then
// refill a few pages that are still in memory, where autovacuum would let a minute's pile up.
func (i *Intake) NoteMoved(ctx context.Context, rows int) {
	if i.unvacuumed += rows; i.unvacuumed < vacuumAfterRows || !i.vacuuming.TryLock() {
		return
	}
	i.unvacuumed = 0
	go func() {
		defer i.vacuuming.Unlock()
		began := time.Now()
		if err := i.store.vacuumIntake(ctx); err != nil && ctx.Err() == nil {
			i.store.Log.Warn().Err(err).Msg("could not vacuum the intake, and left it to autovacuum")
		}
		Sleep(ctx, vacuumRest*time.Since(began))
	}()
}

func (s *Store) vacuumIntake(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, backlogTimeout)
	defer cancel()
	_, err := s.Work.Exec(ctx, `VACUUM (SKIP_LOCKED) hooklog.intake`)
	return err
}
