package dispatch

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// One read asks for no more rows than this, and fetches no more bodies ahead.
const (
	maxReadRows      = 20000
	maxPrefetchBytes = 4 << 20
)

// readLoop serves every queue's reads, as many as are waiting in each query.
func (d *Dispatcher) readLoop(ctx context.Context) {
	for failures := 0; d.readWanted.Wait(ctx, time.Minute); {
		err := d.survey(ctx)
		if err == nil {
			err = d.readSchedule(ctx)
		}
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		if failures++; failures == 1 {
			d.store.Log.Warn().Err(err).Msg("cannot read the schedule")
		}
		store.Sleep(ctx, domain.Backoff(50*time.Millisecond, time.Second, failures))
		d.readWanted.Raise()
	}
}

// survey finds the endpoints with work in newly leased lanes. From then on the log tells of all new work.
func (d *Dispatcher) survey(ctx context.Context) error {
	unsurveyed := map[*lane]int{}
	d.mu.Lock()
	for _, l := range d.lanes {
		if l != nil && !l.surveyed {
			unsurveyed[l] = l.surveys
		}
	}
	d.mu.Unlock()
	if len(unsurveyed) == 0 {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// An append that a lane's last owner began within its lease may yet turn a first
	// attempt into a retry, and nothing would tell us. An empty append waits it out.
	if err := d.ledger.Transact(ctx, func(*projections.Tx) error { return nil }); err != nil {
		return err
	}
	unsettled, err := projections.ReadUnsettled(ctx, d.store.Work)
	if err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for number, health := range unsettled {
		if _, ours := unsurveyed[d.lanes[domain.Lane(number)]]; ours {
			if q := d.queueOf(number); q != nil && q.inFlight+q.unrecorded == 0 {
				q.health = health.Current(q.endpoint)
			}
		}
	}
	for l, surveys := range unsurveyed {
		l.surveyed = l.surveys == surveys
		for _, q := range l.queues {
			d.pump(q)
		}
	}
	return nil
}

// read is one feed's share of a query.
type read struct {
	projections.Want
	queue *queue
	feed  *feed
}

// hungry lists the reads that the queue should make now.
func (q *queue) hungry(now domain.Position) (reads []*read) {
	want := func(f *feed, order projections.Feed) {
		if f.next <= now && len(f.jobs) <= q.capacity()/2 {
			reads = append(reads, &read{
				projections.Want{Endpoint: q.endpoint.Number, Feed: order, After: f.after, Limit: q.capacity() - len(f.jobs)}, q, f,
			})
		}
	}
	if q.endpoint.Ordered {
		want(&q.live, projections.InOrder)
	} else {
		want(&q.live, projections.FirstAttempts)
		want(&q.again, projections.DueAgain)
	}
	return reads
}

func (d *Dispatcher) readSchedule(ctx context.Context) error {
	now := d.store.Now()
	queues, reads := d.beginReads(now)
	var err error
	if len(reads) > 0 {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		defer cancel()
		err = projections.ReadSchedule(ctx, d.store.Work, now, store.Column(reads, func(r *read) *projections.Want { return &r.Want }))
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, r := range reads {
		if err != nil {
			r.feed.next = 0
		} else {
			r.accept(now)
		}
	}
	d.prefetch(reads)
	for _, q := range queues {
		q.reading, q.touched = false, nil
		d.pump(q)
	}
	return err
}

func (d *Dispatcher) beginReads(now domain.Position) (queues []*queue, reads []*read) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for rows := 0; len(d.toRead) > 0 && rows < maxReadRows; d.toRead = d.toRead[1:] {
		queues = append(queues, d.toRead[0])
		for _, r := range d.toRead[0].hungry(now) {
			r.feed.next, r.feed.floor = domain.Never, noFloor
			reads, rows = append(reads, r), rows+r.Limit
		}
	}
	if len(d.toRead) > 0 {
		d.readWanted.Raise()
	}
	return queues, reads
}

// accept buffers the rows, up to the first that may have changed since the query's snapshot.
func (r *read) accept(now domain.Position) {
	q, f := r.queue, r.feed
	for i, owed := range r.Rows {
		place := projections.Cursor{Event: owed.Event}
		if r.Feed == projections.DueAgain {
			if place.Due = owed.Due; owed.Due > now {
				f.next = min(f.next, owed.Due)
				return
			}
		}
		if f.floor.Before(place) || q.touched[owed.Event] {
			f.next = 0
			return
		}
		q.buffer(f, owed)
		if f.after = place; f == &q.live {
			q.newest = max(q.newest, owed.Event)
		}
		if i+1 == r.Limit {
			f.next = 0
		}
	}
}

// prefetch loads bodies ahead for the endpoints that will soon get through them.
func (d *Dispatcher) prefetch(reads []*read) {
	var events []domain.Position
	for _, r := range reads {
		if !r.queue.proven || r.queue.endpoint.RateLimit > 0 {
			continue
		}
		bytes := 0
		for _, owed := range r.Rows {
			if bytes += owed.Size; bytes <= maxPrefetchBytes/len(reads) {
				events = append(events, owed.Event)
			}
		}
	}
	d.ledger.Events.Prefetch(events)
}
