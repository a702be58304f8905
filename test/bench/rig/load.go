package rig

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Publishers is how many clients publish at once, unless a Load asks for fewer.
	Publishers = 64

	// maxBacklog is how far publishers may run ahead of the receiver. Without it, a sender that
	// accepts faster than it delivers would take many times the load's length to drain.
	maxBacklog = 10_000

	// lossPatience outlasts a delivery timeout and the first retries after it.
	lossPatience = 30 * time.Second
)

// Load is a stretch of publishing. It needs Orgs, and either Length or Events.
type Load struct {
	Orgs   []*Org        // take the events in turn
	Length time.Duration // publish for this long
	Events int           // or publish this many

	Publishers int      // default: the constant of that name
	PerSecond  int      // default: as fast as the sender accepts
	Payloads   Payloads // default: 1 KiB invoices
	Route      Route    // default: ViaREST
	RunAhead   bool     // never wait for the backlog to shrink
}

// Measure drives the load after a warm-up, a fifth as long and at most two seconds, that opens
// connections and prepares statements.
func (r *Rig) Measure(ctx context.Context, load Load) (Result, error) {
	warmUp := load
	warmUp.Length, warmUp.Events = min(load.Length/5, 2*time.Second), load.Events/5
	if _, err := r.Drive(ctx, warmUp); err != nil {
		return Result{}, fmt.Errorf("warm up: %w", err)
	}
	return r.Drive(ctx, load)
}

// Drive publishes the load and waits for all its deliveries. A refused event or a lost delivery is an error.
func (r *Rig) Drive(ctx context.Context, load Load) (Result, error) {
	if load.Payloads == nil {
		load.Payloads = kibPayloads
	}
	if load.Route == nil {
		load.Route = ViaREST
	}

	cpuBefore := r.CPU(ctx)
	run := &loadRun{Load: load, rig: r, start: time.Now()}
	group, groupCtx := errgroup.WithContext(ctx)
	for range cmp.Or(load.Publishers, Publishers) {
		group.Go(func() error { return run.publish(groupCtx) })
	}
	if err := group.Wait(); err != nil {
		return Result{}, fmt.Errorf("publish: %w", err)
	}
	publishing := time.Since(run.start)

	arrivals, err := r.ledger.settle(ctx, lossPatience)
	if err != nil {
		return Result{}, err
	}
	return Result{
		Events:     int(run.accepted.Load()),
		CPU:        r.CPU(ctx).Since(cpuBefore),
		start:      run.start,
		publishing: publishing,
		arrivals:   arrivals,
	}, nil
}

// loadRun is the state that a load's publishers share.
type loadRun struct {
	Load
	rig      *Rig
	start    time.Time
	turns    atomic.Int64
	accepted atomic.Int64
}

// publish is one publisher: it sends an event, waits for the answer, and goes on until the load ends.
func (l *loadRun) publish(ctx context.Context) error {
	var data []byte
	for ctx.Err() == nil {
		turn := int(l.turns.Add(1)) - 1
		if !l.await(ctx, turn) {
			break
		}
		org := l.Orgs[turn%len(l.Orgs)]
		data = l.Payloads.appendStamped(data[:0], l.rig.ledger.open(org))
		if err := l.Route(ctx, l.rig, org, data); err != nil {
			return err
		}
		l.accepted.Add(1)
	}
	return ctx.Err()
}

// await waits until the turn may be published, and reports false if the load ends first.
func (l *loadRun) await(ctx context.Context, turn int) bool {
	if l.PerSecond > 0 {
		due := time.Duration(turn) * time.Second / time.Duration(l.PerSecond)
		if !l.includes(turn, due) || Sleep(ctx, due-time.Since(l.start)) != nil {
			return false
		}
	}
	for l.includes(turn, time.Since(l.start)) {
		if l.RunAhead || l.rig.ledger.backlog() < maxBacklog {
			return true
		}
		if Sleep(ctx, 50*time.Millisecond) != nil {
			break
		}
	}
	return false
}

func (l *loadRun) includes(turn int, elapsed time.Duration) bool {
	return turn < l.Events || elapsed < l.Length
}
