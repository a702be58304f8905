package dispatch

import (
	"time"

	"github.com/hooklog/hooklog/domain"
)

const (
	// initialWindow is how many requests an endpoint gets at once before it has answered any.
	initialWindow = 8
	// timerSlack lets a rate limit make up for a timer that fired late.
	timerSlack = 5 * time.Millisecond
)

// pace is how fast one endpoint may be sent to.
type pace struct {
	window          int  // grows by one with each success, so it doubles every round trip
	proven          bool // the last attempt succeeded
	notBefore       domain.Position
	replayNotBefore map[domain.Position]domain.Position // by replay
	liveStreak      int                                 // live jobs started since the last retry or replay
}

func (p *pace) succeed(limit int) { p.window, p.proven = min(p.window+1, limit), true }

func (p *pace) fail() { p.window, p.proven = max(p.window/2, min(p.window, initialWindow)), false }

// space moves a not-before time on by one request.
func space(notBefore *domain.Position, now domain.Position, spacing time.Duration) {
	if spacing > 0 {
		*notBefore = max(*notBefore, now.Add(-timerSlack)).Add(spacing)
	}
}

// spaceReplay is space for one replay, so that a slow one does not slow another.
func (p *pace) spaceReplay(replay, now domain.Position, spacing time.Duration) {
	if p.replayNotBefore == nil {
		p.replayNotBefore = map[domain.Position]domain.Position{}
	}
	notBefore := p.replayNotBefore[replay]
	space(&notBefore, now, spacing)
	p.replayNotBefore[replay] = notBefore
}

// What a node's requests under way may hold. Each is charged its body, and
// requestCost for its socket and goroutines.
const (
	memoryBudget = 128 << 20
	requestCost  = 12 << 10
	maxInFlight  = 10000
)

// load is what the node's requests under way hold.
type load struct {
	requests, bytes int
	starved         []*queue // wait for a request to end, with none of their own under way
}

// admits reports whether a queue may start a job. Endpoints that are not
// answering share half of the budget, so they can never shut out those that are,
// and every endpoint may have one small request whatever the others hold.
func (l *load) admits(q *queue, j *job) bool {
	budget := memoryBudget
	if !q.proven {
		budget /= 2
	}
	if q.inFlight == 0 {
		budget = 2 * memoryBudget
	}
	if l.requests == 0 || l.requests < maxInFlight && l.bytes+j.Size+requestCost <= budget {
		return true
	}
	if q.inFlight == 0 && !q.starved {
		q.starved, l.starved = true, append(l.starved, q)
	}
	return false
}

func (l *load) add(j *job, sign int) {
	l.requests += sign
	l.bytes += sign * (j.Size + requestCost)
}
