package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// Why a started job may end with no outcome.
var (
	errNotNow  = errors.New("the endpoint is paused, or its lease is in doubt")
	errNotOwed = errors.New("a sweep will take the delivery off the schedule")
)

// holdOff is how long an endpoint waits after a fault that was Hooklog's own. No attempt is spent on it.
const holdOff = 500 * time.Millisecond

// work is the one path of first attempts, retries, redeliveries and replays.
func (d *Dispatcher) work(j *job) {
	endpoint, retryAfter, err := d.attempt(context.Background(), j)

	d.mu.Lock()
	defer d.mu.Unlock()
	q, now := j.queue, d.store.Now()
	if j.outcome.Attempt == nil {
		q.refund(j)
	}
	switch {
	case err == nil:
		if j.outcome.Attempt != nil {
			d.weigh(j, endpoint, retryAfter, now)
		}
		q.unrecorded++
		d.finished, d.urgent = append(d.finished, j), d.urgent || q.endpoint.Ordered
		d.recordWanted.Raise()
	case errors.Is(err, errNotOwed):
		q.release(j, domain.Never)
	default:
		if !errors.Is(err, errNotNow) && !errors.Is(err, errNoTurn) && q.notBefore <= now {
			d.store.Log.Warn().Err(err).Str("endpoint", q.endpoint.ID).Msg("cannot start an attempt; it waits")
		}
		q.notBefore = max(q.notBefore, now.Add(holdOff))
		q.release(j, j.Due)
	}
	d.ended(j)
	d.pump(q)
}

// attempt sends a job, or finds that it must not be sent, and sets its outcome.
// It returns the endpoint as it was for the attempt.
func (d *Dispatcher) attempt(ctx context.Context, j *job) (endpoint *domain.Endpoint, retryAfter string, err error) {
	event, err := d.ledger.Events.Get(ctx, j.Event)
	if err != nil {
		return nil, "", err
	}
	target, verdict, err := d.verdict(ctx, j, event)
	if err != nil {
		return nil, "", err
	}
	j.outcome = projections.Outcome{Pair: j.Pair, Verdict: verdict, Attempts: j.Attempts}
	if event != nil {
		j.outcome.EventID, j.outcome.EventType = event.ID, event.Type
	}
	if j.outcome.Verdict.Kind != "" {
		return target.endpoint, "", nil
	}

	attempt, retryAfter := d.sender.send(target, message{event: event, deliveryID: j.ID(), number: j.Attempts + 1})
	attempt.Pair, attempt.Round, attempt.Trigger = j.Pair, j.Round, j.Trigger
	j.outcome.Attempt = attempt
	return target.endpoint, retryAfter, nil
}

// currentTarget returns the endpoint's settings as of the last half second, with nothing slow left to do before sending.
func (d *Dispatcher) currentTarget(ctx context.Context, j *job) (*target, error) {
	for {
		if err := d.ledger.Confirm(ctx); err != nil {
			return nil, err
		}
		endpoint := d.ledger.Directory.Endpoint(j.Endpoint)
		switch {
		case endpoint == nil || j.Round < endpoint.CutOff || d.ledger.Directory.Canceled(j.Owed):
			return nil, errNotOwed
		case !endpoint.Sends() || !j.queue.lane.lease.Valid():
			return nil, errNotNow
		}
		if target := j.queue.target.cached(endpoint); target != nil {
			return target, nil
		}
		if err := j.queue.target.prepare(ctx, d.sender, endpoint); err != nil {
			return nil, err
		}
	}
}

// verdict says why an event must not be sent, or is zero, and returns the target that it holds for.
func (d *Dispatcher) verdict(ctx context.Context, j *job, event *domain.Event) (*target, projections.Verdict, error) {
	var judgedBy string
	var verdict projections.Verdict
	for { // a filter may be slow, so after it all is looked at again
		t, err := d.currentTarget(ctx, j)
		switch {
		case err != nil:
			return nil, projections.Verdict{}, err
		case event == nil:
			return t, projections.Verdict{Kind: domain.Withdraw, Reason: domain.ReasonExpired}, nil
		case d.ledger.Directory.Erased(t.endpoint.Org, event.Position):
			return t, projections.Verdict{Kind: domain.Abandon, Reason: domain.ReasonErased}, nil
		case t.filter == nil:
			return t, projections.Verdict{}, nil
		case t.endpoint.Filter == judgedBy:
			return t, verdict, nil
		}
		patience, cancel := context.WithTimeout(ctx, filterPatience)
		verdict, err = d.Judge(patience, t.filter, event)
		cancel()
		if err != nil {
			return nil, verdict, err
		}
		judgedBy = t.endpoint.Filter
	}
}

// weigh decides what an attempt means for its delivery and for its endpoint.
func (d *Dispatcher) weigh(j *job, endpoint *domain.Endpoint, retryAfter string, now domain.Position) {
	q, attempt := j.queue, j.outcome.Attempt
	if attempt.Failure == nil {
		q.succeed(now)
		return
	}
	failure := d.retry.Judge(endpoint, j.Owed, attempt, retryAfter)
	failure.Error, failure.Lease = attempt.Failure.Error, q.lane.lease.Node
	attempt.Failure = &failure
	if endpoint.HealthFrom == q.endpoint.HealthFrom { // else it was sent to a receiver that has since been replaced
		q.fail(j, d.health, now)
	}
	failure.Health = q.health
}
