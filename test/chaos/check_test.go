package chaos

import (
	"fmt"
	"hash/crc32"
	"slices"
)

// token names one publish. It travels in the event's data, so it is known even when no answer came.
type token = int

// fate is what a publisher knows of a publish.
type fate int

const (
	unanswered fate = iota // it may be in the log or not
	accepted
	rolledBack
)

// publish is the publishers' record of one event.
type publish struct {
	org, eventType string
	fate           fate
	id             string // if accepted
}

// sighting is an event as the listing, a stream or a receiver showed it.
type sighting struct {
	id       string
	token    token // 0 for Hooklog's own events
	sequence int
	checksum uint32
}

func checksum(body []byte) uint32 { return crc32.ChecksumIEEE(body) }

// subscription is an endpoint as it was asked for.
type subscription struct {
	org       string
	eventType string // empty for all
}

func (s subscription) wants(p publish) bool {
	return s.org == p.org && (s.eventType == "" || s.eventType == p.eventType)
}

// pair is a delivery: an event's id and the index of a subscription.
type pair struct {
	event    string
	endpoint int
}

// receipt is the receivers' record of one delivery.
type receipt struct {
	sighting
	acknowledged, refused, failed int
	changed                       bool // two requests had different bodies
}

// evidence is all that the checker sees.
type evidence struct {
	subscriptions []subscription
	publishes     map[token]publish
	receipts      map[pair]receipt
	streams       map[string][]sighting // by org

	// What the service says afterwards.
	listings          map[string][]sighting // by org
	deadLetters       map[pair]bool
	projectionsDiffer bool
}

// rule is a promise that the service can break.
type rule string

const (
	lost        rule = "an accepted event is not in the log"
	loggedTwice rule = "one publish is in the log twice"
	phantom     rule = "an event that was rolled back or never published exists"
	undelivered rule = "a delivery was neither acknowledged nor dead-lettered"
	givenUp     rule = "a delivery was dead-lettered though its receiver never refused it"
	misdirected rule = "an endpoint got an event that it did not ask for"
	unlogged    rule = "a receiver got something other than the logged event"
	gap         rule = "an org's sequences do not count 1, 2, 3"
	badStream   rule = "a stream differs from the log"
	badRebuild  rule = "rebuild --check failed"
)

// verdict is the broken rules with their cases, and the run's figures.
type verdict struct {
	broken map[rule][]string

	accepted, rolledBack, unanswered, unansweredLogged int
	owed, delivered, deadLettered, retried, repeats    int
}

func (v *verdict) note(r rule, format string, args ...any) {
	v.broken[r] = append(v.broken[r], fmt.Sprintf(format, args...))
}

func check(e evidence) *verdict {
	v := &verdict{broken: map[rule][]string{}}
	logged := v.checkLog(e)
	v.checkPublishes(e, logged)
	v.checkReceipts(e, logged)
	if e.projectionsDiffer {
		v.note(badRebuild, "see its output")
	}
	return v
}

// checkLog also returns the logged events by their tokens.
func (v *verdict) checkLog(e evidence) map[token]sighting {
	logged := map[token]sighting{}
	for org, listing := range e.listings {
		if stream := e.streams[org]; !slices.Equal(stream, listing) {
			v.note(badStream, "%s: %d streamed, %d listed", org, len(stream), len(listing))
		}
		last := 0
		for _, event := range listing {
			if event.sequence != last+1 {
				v.note(gap, "%s: %d follows %d", org, event.sequence, last)
			}
			if last = event.sequence; event.token == 0 {
				continue
			}
			if first, twice := logged[event.token]; twice {
				v.note(loggedTwice, "%s and %s", first.id, event.id)
			}
			if p := e.publishes[event.token]; p.org != org || p.fate == rolledBack {
				v.note(phantom, "%s is listed for %s", event.id, org)
			}
			logged[event.token] = event
		}
	}
	return logged
}

func (v *verdict) checkPublishes(e evidence, logged map[token]sighting) {
	for token, p := range e.publishes {
		event, isLogged := logged[token]
		switch {
		case p.fate == rolledBack:
			v.rolledBack++
			continue
		case p.fate == accepted:
			if v.accepted++; event.id != p.id {
				v.note(lost, "%s", p.id)
			}
		case isLogged: // what the service shows, it owes
			v.unanswered++
			v.unansweredLogged++
			p.id = event.id
		default:
			v.unanswered++
			continue
		}
		for endpoint, s := range e.subscriptions {
			if s.wants(p) {
				v.checkOwed(e, pair{p.id, endpoint})
			}
		}
	}
}

func (v *verdict) checkOwed(e evidence, owed pair) {
	v.owed++
	switch r := e.receipts[owed]; {
	case r.acknowledged > 0:
		v.delivered++
	case !e.deadLetters[owed]:
		v.note(undelivered, "%v", owed)
	case r.refused == 0:
		v.note(givenUp, "%v", owed)
	default:
		v.deadLettered++
	}
}

func (v *verdict) checkReceipts(e evidence, logged map[token]sighting) {
	for got, r := range e.receipts {
		v.retried += r.failed
		v.repeats += max(0, r.acknowledged+r.refused-1)
		switch p, published := e.publishes[r.token]; {
		case !published || p.fate == rolledBack:
			v.note(phantom, "%v was delivered", got)
		case !e.subscriptions[got.endpoint].wants(p):
			v.note(misdirected, "%v", got)
		case r.changed || r.sighting != logged[r.token]:
			v.note(unlogged, "%v", got)
		}
	}
}
