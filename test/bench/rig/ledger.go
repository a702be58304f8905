package rig

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// ledger matches what was published with what arrived, pair by (event, endpoint) pair.
type ledger struct {
	mu       sync.Mutex
	events   []entry // by serial number
	seen     []bool  // one for each pair
	arrivals []arrival
	owed     int
	repeated int
	strays   int // arrivals of no published event, or at an endpoint that it was not for

	again     []bool // the pairs that a replay still owes
	owedAgain int
	lastAgain time.Time
}

type entry struct {
	org       *Org
	published time.Time
	firstPair int // where its pairs start in seen
}

// arrival is the first time that a pair was seen.
type arrival struct {
	at      time.Time
	latency time.Duration
}

// open notes an event that is about to be published, and returns its serial number.
func (l *ledger) open(org *Org) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, entry{org: org, published: time.Now(), firstPair: len(l.seen)})
	l.seen = append(l.seen, make([]bool, org.awaited)...)
	l.owed += org.awaited
	return len(l.events) - 1
}

func (l *ledger) arrive(serial, org, endpoint int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if serial < 0 || serial >= len(l.events) {
		l.strays++
		return
	}
	event := l.events[serial]
	switch {
	case org != event.org.number || endpoint < 0 || endpoint >= event.org.awaited:
		l.strays++
	case event.firstPair < len(l.again) && l.again[event.firstPair+endpoint]:
		l.again[event.firstPair+endpoint], l.lastAgain = false, time.Now()
		l.owedAgain--
	case l.seen[event.firstPair+endpoint]:
		l.repeated++
	default:
		now := time.Now()
		l.seen[event.firstPair+endpoint] = true
		l.arrivals = append(l.arrivals, arrival{at: now, latency: now.Sub(event.published)})
		l.owed--
	}
}

func (l *ledger) backlog() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.owed
}

// settle waits for every owed pair, and hands over the arrivals since it was last called. Pairs
// still owed when nothing new has arrived for the length of patience are lost.
func (l *ledger) settle(ctx context.Context, patience time.Duration) ([]arrival, error) {
	progressed := time.Now()
	for owed := l.backlog(); owed > 0; {
		if err := Sleep(ctx, 10*time.Millisecond); err != nil {
			return nil, err
		}
		if left := l.backlog(); left < owed {
			owed, progressed = left, time.Now()
		} else if time.Since(progressed) > patience {
			return nil, fmt.Errorf("%d deliveries lost: nothing arrived for %s", owed, patience)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strays > 0 {
		return nil, fmt.Errorf("%d webhooks were of no published event or went to the wrong endpoint", l.strays)
	}
	arrivals := l.arrivals
	l.arrivals = nil
	return arrivals, nil
}

// Repeated is how many webhooks so far were of a pair that had already arrived.
func (r *Rig) Repeated() int {
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	return r.ledger.repeated
}
