package projections

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// awakePause is the time between looks while emits keep coming. The busier the
// application, the larger the batch that it lets gather, and the less of the
// database's time the mover takes.
func awakePause(moved int) time.Duration {
	return time.Duration(min(2+moved, 50)) * time.Millisecond
}

// MoveIntake takes committed emits into the log until ctx ends. It is for the holder of store.IntakeLane.
func (l *Ledger) MoveIntake(ctx context.Context) {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := l.moveUntilError(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > time.Minute {
			failures = 1
		}
		l.Store.Log.Warn().Err(err).Msg("cannot move emitted events into the log; they wait in the intake")
		store.Sleep(ctx, domain.Backoff(100*time.Millisecond, 2*time.Second, failures))
	}
}

func (l *Ledger) moveUntilError(ctx context.Context) error {
	intake, err := l.Store.OpenIntake(ctx)
	if err != nil {
		return err
	}
	defer intake.Close(ctx)

	emitted := l.Store.Signals.Emitted
	for ctx.Err() == nil {
		moved, err := l.moveNew(ctx, intake)
		if err != nil {
			return err
		}
		intake.NoteMoved(ctx, moved)
		gateCtx, cancel := context.WithTimeout(ctx, store.Timeout)
		switch {
		case intake.More:
		case intake.HasGate && moved > 0 && len(emitted) > 0: // they come faster than we move them: stop them notifying
			err = intake.ReleaseGate(gateCtx)
		case intake.HasGate, moved == 0 && !intake.CanSleep():
			emitted.Wait(ctx, intake.Nap())
		case moved > 0:
			store.Sleep(ctx, awakePause(moved))
		default:
			if err = intake.TryGate(gateCtx); !intake.HasGate {
				store.Sleep(ctx, awakePause(moved))
			}
		}
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// moveNew moves all that was committed since the last look, and counts it.
func (l *Ledger) moveNew(ctx context.Context, intake *store.Intake) (moved int, err error) {
	pages, err := intake.Look(ctx)
	for _, page := range pages {
		if err := l.movePage(ctx, intake, page); err != nil {
			return moved, err
		}
		moved += len(page)
	}
	return moved, err
}

func (l *Ledger) movePage(ctx context.Context, intake *store.Intake, rows []pgtype.TID) error {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	page, err := intake.Read(ctx, rows)
	if err != nil {
		return err
	}
	if err := l.Confirm(ctx); err != nil { // for the catalog
		return err
	}
	var good []*store.Emitted
	for _, row := range page {
		if cause := row.Prepare(); cause != nil {
			if err := intake.Reject(ctx, row, cause); err != nil {
				return err
			}
			continue
		}
		// The application has committed, so it is too late to refuse.
		if violation := l.Directory.CheckSchema(&row.Draft); violation != nil {
			row.SchemaError = violation.Error()
		}
		good = append(good, row)
	}
	return l.move(ctx, intake, good)
}

// move appends rows and deletes them from the intake, in one transaction.
func (l *Ledger) move(ctx context.Context, intake *store.Intake, rows []*store.Emitted) error {
	if len(rows) == 0 {
		return nil
	}
	err := l.Transact(ctx, func(tx *Tx) error {
		if err := tx.TakeEmitted(tx.ctx, rows); err != nil {
			return err
		}
		drafts := store.Column(rows, func(e *store.Emitted) *domain.Draft { return &e.Draft })
		p := newPublication(slices.DeleteFunc(drafts, tx.predatesOrgDeletion))
		p.emitted = true
		return tx.publish([]*publication{p})
	})
	switch {
	case !store.IsBadData(err):
		return err
	case len(rows) == 1:
		return intake.Reject(ctx, rows[0], err)
	}
	if err := l.move(ctx, intake, rows[:len(rows)/2]); err != nil {
		return err
	}
	return l.move(ctx, intake, rows[len(rows)/2:])
}
