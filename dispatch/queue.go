package dispatch

import (
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// queue is what an owner knows of one endpoint's deliveries.
type queue struct {
	lane     *lane
	endpoint *domain.Endpoint
	target   targetCache

	live   feed // first attempts; on an ordered endpoint, everything
	again  feed // retries, redeliveries and replays
	held   map[domain.Position]*job
	newest domain.Position // the last event that the live feed has had

	reading bool
	touched map[domain.Position]bool // the rows that changed since the read began

	inFlight, unrecorded int
	pace
	breaker

	timer    *time.Timer
	wakeAt   domain.Position
	used     bool // since the last forgetIdle
	affected bool // by the update being noticed
	starved  bool // listed in load.starved
}

func newQueue(l *lane, endpoint *domain.Endpoint, policy domain.HealthPolicy) *queue {
	q := &queue{
		lane: l, endpoint: endpoint, held: map[domain.Position]*job{}, used: true,
		live: feed{next: domain.Never}, again: feed{next: domain.Never},
		pace:    pace{window: initialWindow},
		breaker: breaker{open: endpoint.CircuitOpen && policy.BreakerThreshold > 0},
	}
	if endpoint.Number < l.since { // the last owner may just have sent
		q.notBefore = l.since.Add(min(domain.Spacing(endpoint.RateLimit), time.Second))
	}
	if !l.surveyed {
		q.rewind()
	}
	return q
}

// capacity is how many jobs each feed buffers. It grows with the endpoint's
// successes, so one that hangs holds little.
func (q *queue) capacity() int { return 16 * max(q.window, initialWindow) }

func (q *queue) buffer(f *feed, owed domain.Owed) {
	if q.held[owed.Event] == nil {
		j := &job{Owed: owed, queue: q}
		q.held[owed.Event], f.jobs = j, append(f.jobs, j)
	}
}

// offer takes a new event, unless a read has already found it, or must come first.
func (q *queue) offer(event *domain.Event) {
	switch {
	case event.Position <= q.newest:
	case q.reading || q.live.next != domain.Never || len(q.live.jobs) >= q.capacity():
		q.live.next = 0
	default:
		q.buffer(&q.live, domain.Owed{
			Pair: domain.Pair{Event: event.Position, Endpoint: q.endpoint.Number},
			Size: event.Size, Round: event.Position, Trigger: domain.TriggerFirst,
		})
		q.newest, q.live.after.Event = event.Position, event.Position
	}
}

// step forgets what the queue knew of the step's rows, and has them read again if they are still owed.
func (q *queue) step(step *domain.Step) {
	due, owed := step.Due, step.Kind == domain.Reopen
	if step.Kind == domain.Hasten {
		due, owed = step.Position, true
	}
	for _, event := range step.Events {
		q.touch(event)
		switch j := q.held[event]; {
		case j == nil:
		case !j.started:
			j.void = true
			delete(q.held, event)
		case owed && j.recheck == 0:
			j.recheck = due
		}
	}
	if owed {
		q.expect(slices.Min(step.Events), due)
	}
}

// expect has an event's row read when it is due.
func (q *queue) expect(event, due domain.Position) {
	if due != 0 && !q.endpoint.Ordered {
		q.again.expect(projections.Cursor{Due: due}, due)
		return
	}
	if head := q.live.head(); head != nil && q.endpoint.Ordered { // what is buffered may belong behind it
		event = min(event, head.Event)
		q.discard(&q.live)
	}
	q.live.expect(projections.Cursor{Event: event - 1}, 0)
}

// release lets go of a started job, whose row is now due at a time, or is gone if that is Never.
func (q *queue) release(j *job, due domain.Position) {
	delete(q.held, j.Event)
	q.touch(j.Event)
	if due != domain.Never {
		q.expect(j.Event, due)
	}
	if j.recheck != 0 {
		q.expect(j.Event, j.recheck)
	}
	q.lane.busy.Done()
}

func (q *queue) touch(event domain.Position) {
	if q.reading {
		q.touched[event] = true
	}
}

func (q *queue) discard(f *feed) {
	for _, j := range f.jobs {
		if !j.void {
			delete(q.held, j.Event)
		}
	}
	f.jobs = nil
}

// rewind has the endpoint's whole schedule read again.
func (q *queue) rewind() {
	for _, f := range []*feed{&q.live, &q.again} {
		q.discard(f)
		f.expect(projections.Cursor{}, 0)
	}
}

// follow takes a change to the endpoint.
func (q *queue) follow(endpoint *domain.Endpoint, now domain.Position) {
	before := q.endpoint
	q.endpoint = endpoint
	if endpoint.Ordered != before.Ordered || endpoint.CutOff != before.CutOff {
		q.rewind()
	}
	if endpoint.RateLimit != before.RateLimit {
		q.notBefore = 0
	}
	q.breaker.follow(before, endpoint, now)
}

// idle reports whether the queue has nothing to do or to remember.
func (q *queue) idle(now domain.Position) bool {
	if q.reading || q.saving || len(q.held) > 0 {
		return false
	}
	empty := q.live.next == domain.Never && (q.again.next == domain.Never || q.endpoint.Ordered)
	return !q.endpoint.Gathers() || empty && !q.health.Failing() && q.notBefore <= now && !q.target.holdsToken()
}

func (q *queue) stopTimer() {
	if q.timer != nil {
		q.timer.Stop()
	}
}
