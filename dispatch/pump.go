package dispatch

import (
	"time"

	"github.com/hooklog/hooklog/domain"
)

const (
	// maxUnrecorded stops an endpoint's sending from running far ahead of its recording.
	maxUnrecorded = 4096
	// liveShare is how many live jobs go before a waiting retry gets a turn.
	liveShare = 15
)

// pump starts all that a queue may start, and arranges the read or the timer
// that it needs next. It follows every change to a queue.
func (d *Dispatcher) pump(q *queue) {
	if q.lane.closing || !q.lane.surveyed || !q.endpoint.Sends() {
		return
	}
	now := d.store.Now()
	// No wait is longer than this, unless the database's clock has been set back since it began.
	q.notBefore = min(q.notBefore, now.Add(max(domain.Spacing(q.endpoint.RateLimit), holdOff)))
	f, wake := q.choose(now)
	for ; f != nil && d.load.admits(q, f.head()); f, wake = q.choose(now) {
		d.start(q, f, now)
	}

	if !q.reading && len(q.hungry(now)) > 0 {
		q.reading, q.touched = true, map[domain.Position]bool{}
		d.toRead = append(d.toRead, q)
		d.readWanted.Raise()
	}
	if q.again.next > now {
		wake = min(wake, q.again.next)
	}
	d.wakeAt(q, wake, now)
}

// choose picks the feed whose head goes next. With none, it says when the
// passing of time alone may change that.
func (q *queue) choose(now domain.Position) (chosen *feed, wake domain.Position) {
	live, again := q.live.head(), q.again.head()
	window := min(q.window, q.endpoint.MaxConcurrency)
	notBefore := q.notBefore
	if q.open {
		window, notBefore = 1, max(notBefore, q.nextProbe)
	}
	switch {
	case live == nil && again == nil, q.gone, q.inFlight >= window, q.unrecorded >= maxUnrecorded:
		return nil, domain.Never
	case now < notBefore:
		return nil, notBefore
	case q.endpoint.Ordered:
		// The last outcome must be stored first, or a crash could send it again out of turn.
		if q.inFlight+q.unrecorded > 0 {
			return nil, domain.Never
		}
		if due := q.dueOf(live); now < due {
			return nil, due
		}
		return &q.live, domain.Never
	}

	wake = domain.Never
	if again != nil && now < q.dueOf(again) {
		again, wake = nil, q.dueOf(again)
	}
	switch {
	case live != nil && (again == nil || q.open || q.liveStreak < liveShare):
		return &q.live, wake
	case again == nil:
	case q.open && (q.reading || q.live.next == 0): // an untried delivery may be on its way, and probes first
	case live != nil || q.inFlight < window-window/8: // some room is kept for live events
		return &q.again, wake
	}
	return nil, wake
}

func (q *queue) dueOf(j *job) domain.Position {
	return max(j.Due, q.replayNotBefore[j.LastReplay()])
}

func (d *Dispatcher) start(q *queue, f *feed, now domain.Position) {
	j := f.head()
	f.pop()
	j.started, j.probe, q.used = true, q.open, true
	q.inFlight++
	if q.liveStreak++; f == &q.again {
		q.liveStreak = 0
	}
	space(&q.notBefore, now, domain.Spacing(q.endpoint.RateLimit))
	j.spaced = q.notBefore
	// A replay's due times are already spaced. This holds the rate when they have piled up.
	if spacing := d.ledger.Directory.ReplaySpacing(j.Owed); spacing > 0 {
		q.spaceReplay(j.LastReplay(), now, spacing)
	}
	d.load.add(j, +1)
	q.lane.busy.Add(1)
	d.workers.run(j)
}

// ended frees what a job held while it was under way.
func (d *Dispatcher) ended(j *job) {
	j.queue.inFlight--
	d.load.add(j, -1)
	// One that has lost its work meanwhile would start nothing, and so never pass the room on.
	for len(d.load.starved) > 0 {
		q := d.load.starved[0]
		q.starved, d.load.starved = false, d.load.starved[1:]
		if d.pump(q); q.starved || q.inFlight > 0 {
			return
		}
	}
}

// refund gives back the place under the rate limit of a job that sent nothing,
// unless another has started since: the next would then follow that too closely.
func (q *queue) refund(j *job) {
	if q.notBefore == j.spaced {
		q.notBefore = q.notBefore.Add(-domain.Spacing(q.endpoint.RateLimit))
	}
}

func (d *Dispatcher) wakeAt(q *queue, wake, now domain.Position) {
	if wake == domain.Never || q.wakeAt != 0 && q.wakeAt <= wake {
		return
	}
	q.stopTimer()
	q.wakeAt = wake
	q.timer = time.AfterFunc(wake.Sub(now), func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		q.wakeAt = 0
		d.pump(q)
	})
}
