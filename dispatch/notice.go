package dispatch

import (
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// notice brings the queues in line with the next stretch of the log. A new event
// goes straight into its queues, with no read of the schedule.
func (d *Dispatcher) notice(update *projections.Update) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.position = update.Through
	if update.Reset {
		d.startOver()
		return
	}

	var affected []*queue
	affect := func(number domain.Position) *queue {
		q := d.queueOf(number)
		if q != nil && !q.affected {
			q.affected, affected = true, append(affected, q)
		}
		return q
	}
	for _, object := range update.Objects {
		if endpoint, ok := object.(*domain.Endpoint); ok {
			if l := d.lanes[domain.Lane(endpoint.Number)]; l != nil && l.queues[endpoint.Number] != nil {
				affect(endpoint.Number).follow(endpoint, d.store.Now())
			}
		}
	}
	for _, event := range update.Events {
		for _, number := range event.Endpoints {
			if q := affect(number); q != nil {
				q.offer(event)
			}
		}
	}
	for _, step := range update.Steps {
		if q := affect(step.Endpoint); q != nil {
			q.step(step)
		}
	}
	for _, q := range affected {
		q.affected = false
		d.pump(q)
	}
}

// startOver has every lane surveyed and every queue read again.
func (d *Dispatcher) startOver() {
	for _, l := range d.lanes {
		if l == nil {
			continue
		}
		l.surveyed = false
		l.surveys++
		for number, q := range l.queues {
			q.rewind()
			q.newest = max(q.newest, d.position)
			if endpoint := d.ledger.Directory.Endpoint(number); endpoint != nil {
				q.follow(endpoint, d.store.Now())
			}
		}
	}
	d.readWanted.Raise()
}
