package projections

import (
	"context"
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// awakePoll is the pause between looks while emits keep coming. It lets a batch
// gather, and costs the application less than being notified would.
const awakePoll = 5 * time.Millisecond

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
		gateCtx, cancel := context.WithTimeout(ctx, store.Timeout)
		switch {
		case intake.HasGate && moved && len(emitted) > 0: // they come faster than we move them: stop them notifying
			err = intake.ReleaseGate(gateCtx)
		case intake.HasGate, !moved && !intake.CanSleep():
			emitted.Wait(ctx, l.Store.PollInterval())
		case moved:
			store.Sleep(ctx, awakePoll)
		default:
			// With the gate, the loop looks once more before it sleeps: an emit may have just slipped by in silence.
			if err = intake.TryGate(gateCtx); !intake.HasGate {
				store.Sleep(ctx, awakePoll)
			}
		}
		cancel()
		if err != nil {
			return err
		}
	}
	return nil
}

// moveNew moves all that was committed since the last look, and reports whether there was any.
func (l *Ledger) moveNew(ctx context.Context, intake *store.Intake) (moved bool, err error) {
	lookCtx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	serials, err := intake.Look(lookCtx)
	for ; err == nil && !serials.Empty(); moved = true {
		serials.First, err = l.movePage(ctx, intake, serials)
	}
	return moved, err
}

// movePage returns the serial to go on from.
func (l *Ledger) movePage(ctx context.Context, intake *store.Intake, serials store.Serials) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	page, err := intake.Read(ctx, serials)
	if err != nil || len(page) == 0 {
		return serials.Last + 1, err
	}
	if err := l.Confirm(ctx); err != nil { // for the catalog
		return 0, err
	}
	var good []*store.Emitted
	for _, row := range page {
		if cause := row.Prepare(); cause != nil {
			if err := intake.Reject(ctx, row.Serial, cause); err != nil {
				return 0, err
			}
			continue
		}
		// The application has committed, so it is too late to refuse.
		if violation := l.Directory.CheckSchema(&row.Draft); violation != nil {
			row.SchemaError = violation.Error()
		}
		good = append(good, row)
	}
	return page[len(page)-1].Serial + 1, l.move(ctx, intake, good)
}

// move appends rows and deletes them from the intake, in one transaction.
func (l *Ledger) move(ctx context.Context, intake *store.Intake, rows []*store.Emitted) error {
	if len(rows) == 0 {
		return nil
	}
	err := l.Transact(ctx, func(tx *Tx) error {
		taken, err := tx.TakeEmitted(tx.ctx, store.Column(rows, func(e *store.Emitted) int64 { return e.Serial }))
		if err != nil {
			return err
		}
		slices.Sort(taken)
		var drafts []*domain.Draft
		for _, row := range rows {
			if _, ours := slices.BinarySearch(taken, row.Serial); ours {
				drafts = append(drafts, &row.Draft)
			}
		}
		p := newPublication(drafts)
		p.emitted = true
		return tx.publish([]*publication{p})
	})
	switch {
	case !store.IsBadData(err):
		return err
	case len(rows) == 1:
		return intake.Reject(ctx, rows[0].Serial, err)
	}
	if err := l.move(ctx, intake, rows[:len(rows)/2]); err != nil {
		return err
	}
	return l.move(ctx, intake, rows[len(rows)/2:])
}
