// Package dispatch takes the deliveries that are due, and guards, signs, sends
// and records them. It also does the cluster's chores: sweeps, replays and notices.
package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Dispatcher sends for the endpoints in the lanes that its node holds. Each
// endpoint has one owner, so nothing is claimed in the database, and its caps,
// order and breaker are plain state in its queue.
//
// A delivery goes: notice or readSchedule puts it in a queue, pump starts it,
// attempt sends it, and record stores the outcome and lets go of it.
type Dispatcher struct {
	ledger *projections.Ledger
	store  *store.Store
	sender *Sender
	retry  domain.RetryPolicy
	health domain.HealthPolicy

	readWanted, recordWanted store.Signal
	filters                  filterTurns
	workers                  workers

	mu       sync.Mutex // guards the rest, and all of every lane, queue and job
	position domain.Position
	lanes    [domain.Lanes]*lane // nil where another node has the lease
	toRead   []*queue
	finished []*job // with an outcome to record
	urgent   bool   // one of them holds up an ordered endpoint
	load     load
}

// lane is a leased group of endpoints.
type lane struct {
	lease    *store.Lease
	since    domain.Position // when this node began to watch it
	queues   map[domain.Position]*queue
	surveyed bool // its endpoints with work have been found, so one without a queue has none
	surveys  int  // counts the times that they had to be found anew
	closing  bool
	busy     sync.WaitGroup // attempts that are not yet recorded
}

// New makes a Dispatcher. It sends nothing until it is Run and given lanes to Serve.
func New(ledger *projections.Ledger, sender *Sender, retry domain.RetryPolicy, health domain.HealthPolicy) *Dispatcher {
	d := &Dispatcher{
		ledger: ledger, store: ledger.Store, sender: sender, retry: retry, health: health,
		readWanted: store.NewSignal(), recordWanted: store.NewSignal(),
	}
	d.workers = workers{work: d.work, idle: make(chan *job)}
	ledger.Subscribe(d.notice)
	return d
}

// Run reads the schedule and records outcomes until ctx ends, which should be after every Serve has returned.
func (d *Dispatcher) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { d.readLoop(ctx) })
	loops.Go(func() { d.recordLoop(ctx) })
	for store.Sleep(ctx, time.Minute) {
		d.forgetIdle()
		d.workers.dismissIdle()
	}
	loops.Wait()
}

// Serve sends for a lane until ctx ends, and returns once every attempt that it started is recorded.
func (d *Dispatcher) Serve(ctx context.Context, lease *store.Lease) {
	// Without this, news of events that the last owner has sent could still arrive.
	for d.ledger.Sync(ctx) != nil {
		if !store.Sleep(ctx, time.Second) {
			return
		}
	}
	l := &lane{lease: lease, since: d.store.Now(), queues: map[domain.Position]*queue{}}
	d.mu.Lock()
	d.lanes[lease.Lane] = l
	d.mu.Unlock()
	d.readWanted.Raise()

	<-ctx.Done()
	d.mu.Lock()
	d.lanes[lease.Lane], l.closing = nil, true
	for _, q := range l.queues {
		q.stopTimer()
	}
	d.mu.Unlock()
	l.busy.Wait()
}

// Owns reports whether this node is the one that sends to an endpoint.
func (d *Dispatcher) Owns(endpoint *domain.Endpoint) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	l := d.lanes[domain.Lane(endpoint.Number)]
	return l != nil && l.lease.Valid()
}

// queueOf finds or makes an endpoint's queue. It is nil if the endpoint is another node's.
func (d *Dispatcher) queueOf(number domain.Position) *queue {
	l := d.lanes[domain.Lane(number)]
	if l == nil {
		return nil
	}
	if l.queues[number] == nil {
		endpoint := d.ledger.Directory.Endpoint(number)
		if endpoint == nil { // newer than this node knows; its events will be announced
			return nil
		}
		l.queues[number] = newQueue(l, endpoint, d.health)
	}
	return l.queues[number]
}

// forgetIdle drops the queues that have had nothing to do or to remember since the last call.
func (d *Dispatcher) forgetIdle() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range d.lanes {
		if l == nil {
			continue
		}
		for number, q := range l.queues {
			if !q.used && q.idle(d.store.Now()) && q.newest <= d.position {
				q.stopTimer()
				delete(l.queues, number)
			}
			q.used = false
		}
	}
}
