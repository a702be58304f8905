package dispatch

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// recordDelay lets outcomes gather into larger batches. No receiver waits on
// it, and it adds no more than that to what a crash may send twice.
const recordDelay = 10 * time.Millisecond

func (d *Dispatcher) recordLoop(ctx context.Context) {
	for d.recordWanted.Wait(ctx, time.Minute) {
		d.mu.Lock()
		urgent := d.urgent
		d.mu.Unlock()
		if !urgent {
			store.Sleep(ctx, recordDelay)
		}

		d.mu.Lock()
		jobs := d.finished
		d.finished, d.urgent = nil, false
		d.mu.Unlock()
		if len(jobs) > 0 && d.record(ctx, jobs) {
			d.release(jobs)
		}
	}
}

// record stores the jobs' outcomes, for as long as that takes. It reports false if ctx ended first.
func (d *Dispatcher) record(ctx context.Context, jobs []*job) bool {
	outcomes := store.Column(jobs, func(j *job) projections.Outcome { return j.outcome })
	for failures := 0; ; {
		err := d.ledger.Record(outcomes, failures > 0)
		if err == nil {
			return true
		}
		if failures++; failures == 1 {
			d.store.Log.Warn().Err(err).Int("attempts", len(jobs)).Msg("cannot record attempts; trying until the database takes them")
		}
		if !store.Sleep(ctx, domain.Backoff(50*time.Millisecond, time.Second, failures)) {
			return false
		}
	}
}

// release lets go of recorded jobs. Until now, holding them kept their rows from being read and sent again.
func (d *Dispatcher) release(jobs []*job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var affected []*queue
	for _, j := range jobs {
		if q := j.queue; !q.affected {
			q.affected, affected = true, append(affected, q)
			d.saveHealth(q) // before the release, which may let the lane go
		}
		due := domain.Never
		if attempt := j.outcome.Attempt; attempt != nil && attempt.RetryDue() != 0 {
			due = attempt.RetryDue()
		}
		j.queue.unrecorded--
		j.queue.release(j, due)
	}
	for _, q := range affected {
		q.affected = false
		d.pump(q)
	}
}
