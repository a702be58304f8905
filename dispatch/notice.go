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
	rewound := update.Through < d.position
	d.position = update.Through
	if update.Reset {
		d.startOver(rewound)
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
	hasQueue := func(number domain.Position) bool {
		l := d.lanes[domain.Lane(number)]
		return l != nil && l.queues[number] != nil
	}
	for _, object := range update.Objects {
		switch object := object.(type) {
		case *domain.Endpoint:
			if hasQueue(object.Number) {
				affect(object.Number).follow(object, d.store.Now())
			}
		case *domain.Replay:
			for _, number := range object.Targets {
				if object.Status != domain.ReplayRunning && hasQueue(number) { // its pace ends with it
					delete(affect(number).replayNotBefore, object.Number)
				}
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

// startOver has every lane surveyed and every queue read again. rewound
// says that the log has lost its end, so that positions which a queue has had may come again.
func (d *Dispatcher) startOver(rewound bool) {
	for _, l := range d.lanes {
		if l == nil {
			continue
		}
		l.surveyed = false
		l.surveys++
		for number, q := range l.queues {
			q.rewind()
			if rewound || q.newest < d.position {
				q.newest = d.position
			}
			if endpoint := d.ledger.Directory.Endpoint(number); endpoint != nil {
				q.follow(endpoint, d.store.Now())
			}
		}
	}
	d.readWanted.Raise()
}
