package dispatch

import (
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// job is a delivery that a queue holds: buffered, under way, or waiting to be recorded.
type job struct {
	domain.Owed
	queue   *queue
	started bool
	probe   bool            // it tests an open circuit
	void    bool            // a step changed its row while it was buffered
	recheck domain.Position // a step made it due at this time while it was under way
	spaced  domain.Position // where starting it moved its queue's notBefore
	outcome projections.Outcome
}

// feed is a small window on one order of an endpoint's schedule. The backlog stays in Postgres.
type feed struct {
	jobs  []*job
	after projections.Cursor // every row up to here has been read
	next  domain.Position    // when rows beyond it are worth reading; Never if there are none

	// floor is the earliest place where a row has appeared since the last read
	// began. That read may have missed the row, so it must not pass the place.
	floor projections.Cursor
}

var noFloor = projections.Cursor{Due: domain.Never}

// expect notes that there is a row just beyond a cursor, due at a time.
func (f *feed) expect(beyond projections.Cursor, due domain.Position) {
	f.next = min(f.next, due)
	if beyond.Before(f.after) {
		f.after = beyond
	}
	if beyond.Before(f.floor) {
		f.floor = beyond
	}
}

// head is the first buffered job, or nil.
func (f *feed) head() *job {
	for len(f.jobs) > 0 && f.jobs[0].void {
		f.pop()
	}
	if len(f.jobs) == 0 {
		return nil
	}
	return f.jobs[0]
}

func (f *feed) pop() { f.jobs[0], f.jobs = nil, f.jobs[1:] }
