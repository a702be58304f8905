package dispatch

import (
	"context"
	"net/http"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// breaker is an endpoint's run of failures, as its owner sees it. It acts at
// once, and saveHealth then writes what it decided to the log.
type breaker struct {
	health      domain.Health
	lastFailure domain.Position
	incident    domain.Incident
	consecutive int // retryable failures in a row
	gone        bool

	open      bool // only probes go out
	probes    int
	nextProbe domain.Position
	closed    domain.Position // when the circuit last closed

	saving bool
}

func (q *queue) succeed(now domain.Position) {
	if q.open {
		q.window, q.closed = 1, now // it has just come back: ramp up from the bottom
	}
	q.pace.succeed(q.endpoint.MaxConcurrency)
	q.breaker = breaker{gone: q.gone, incident: q.incident, closed: q.closed, saving: q.saving}
}

func (q *queue) fail(j *job, policy domain.HealthPolicy, now domain.Position) {
	attempt := j.outcome.Attempt
	now = max(now, q.endpoint.HealthFrom)
	q.health = policy.Fail(q.health, now, now.Sub(max(q.lastFailure, q.lane.since)))
	q.lastFailure = now
	q.gone = q.gone || attempt.ResponseStatus == http.StatusGone
	q.incident = domain.Incident{
		FailingSince: q.health.FailingSince, LastAttempt: j.Pair, ResponseStatus: attempt.ResponseStatus, Error: attempt.Failure.Error,
	}
	if q.endpoint.Retryable(attempt.ResponseStatus) {
		q.pace.fail()
		// Closing makes every retry due. If those counted, enough events that
		// always fail would open the circuit again each time that it closed.
		if j.Tries == 0 || j.LastTry > q.closed {
			q.consecutive++
		}
	}
	if j.probe && q.open || !q.open && policy.Trips(q.consecutive) {
		q.probes++
		q.open, q.nextProbe = true, now.Add(domain.ProbeWait(q.probes))
	}
}

// follow takes a change to the endpoint that says its trouble is over, or should not count.
func (b *breaker) follow(before, endpoint *domain.Endpoint, now domain.Position) {
	switch {
	case endpoint.HealthFrom != before.HealthFrom || endpoint.CutOff != before.CutOff:
		*b = breaker{saving: b.saving}
	case endpoint.Recovered != before.Recovered:
		b.open, b.probes, b.consecutive, b.closed = false, 0, 0, endpoint.Recovered
	case endpoint.Sends() && !before.Sends():
		b.lastFailure = now // a pause is no evidence
	}
}

// healthChange is what the log should say of an endpoint and does not yet.
type healthChange struct {
	disable  string // the reason
	open     bool
	warn     bool
	incident domain.Incident
}

func (q *queue) unsavedHealth(policy domain.HealthPolicy) (change healthChange, unsaved bool) {
	change = healthChange{open: q.open, incident: q.incident}
	watched := q.health.Failing() && q.incident.FailingSince != 0 // by this owner, not only by an earlier one
	switch {
	case q.gone:
		change.disable = domain.DisabledGone
	case watched && q.health.FailingFor >= policy.DisableAfter:
		change.disable = domain.DisabledFailing
	case watched && q.health.FailingFor >= policy.WarnAfter:
		change.warn = q.endpoint.Warned != q.health.FailingSince
	}
	return change, q.endpoint.Gathers() && (change.disable != "" || change.warn || change.open != q.endpoint.CircuitOpen)
}

// saveHealth writes the breaker's decisions to the log, after the attempts that led to them.
func (d *Dispatcher) saveHealth(q *queue) {
	change, unsaved := q.unsavedHealth(d.health)
	if !unsaved || q.saving || !q.lane.lease.Valid() {
		return
	}
	q.saving = true
	q.lane.busy.Add(1)
	seen := q.endpoint
	go func() {
		defer q.lane.busy.Done()
		err := d.ledger.Transact(context.Background(), func(tx *projections.Tx) error { return change.save(tx, seen) })
		if err != nil {
			d.store.Log.Warn().Err(err).Str("endpoint", seen.ID).Msg("cannot record an endpoint's health")
			time.Sleep(time.Second)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		if q.saving = false; !q.lane.closing {
			d.saveHealth(q)
			d.pump(q)
		}
	}()
}

func (c healthChange) save(tx *projections.Tx, seen *domain.Endpoint) error {
	if tx.Directory.Endpoint(seen.Number) != seen {
		return nil // someone changed it meanwhile: decide again on its new state
	}
	endpoint, audit := *seen, projections.Bookkeeping
	endpoint.CircuitOpen = c.open
	switch {
	case c.disable != "":
		endpoint.Status, endpoint.DisabledReason = domain.Disabled, c.disable
		audit.Action, audit.Details = "disabled", map[string]any{"disabled_reason": c.disable}
	case c.warn:
		endpoint.Warned = c.incident.FailingSince
		tx.Notify(&endpoint, c.incident)
	}
	return tx.SaveEndpoint(&endpoint, audit, c.incident)
}
