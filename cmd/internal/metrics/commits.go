package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/hooklog/hooklog/domain"
)

// commits counts the facts that this node appends, so each is counted once across
// the cluster. Its series are looked up once, which leaves a few atomic additions for each fact.
type commits struct {
	published, emitted, own           prometheus.Counter
	succeeded, retried, failed        prometheus.Counter
	appending, intake, delay, sending prometheus.Histogram
}

func newCommits(factory promauto.Factory) *commits {
	events := counters(factory, "hooklog_events_total", "Events that this node appended to the log.", "source")
	attempts := counters(factory, "hooklog_attempts_total", "Requests to receivers that this node recorded.", "outcome")
	return &commits{
		published: events("rest"), emitted: events("sql"), own: events("hooklog"),
		succeeded: attempts("succeeded"), retried: attempts("retried"), failed: attempts("failed"),
		appending: histogram(factory, "hooklog_append_duration_seconds", "Time to commit one batch, with the wait for the head lock."),
		intake:    histogram(factory, "hooklog_intake_delay_seconds", "Time from hooklog.emit to the log, with the rest of the application's transaction."),
		delay:     histogram(factory, "hooklog_delivery_delay_seconds", "Time from the log to the start of a delivery's first attempt."),
		sending:   histogram(factory, "hooklog_attempt_duration_seconds", "Time that a request to a receiver took."),
	}
}

func (c *commits) count(facts *domain.Facts, took time.Duration) {
	c.appending.Observe(took.Seconds())
	for _, event := range facts.Events {
		c.countEvent(event)
	}
	for _, attempt := range facts.Attempts {
		c.countAttempt(attempt)
	}
}

func (c *commits) countEvent(event *domain.Event) {
	switch waited := event.Position.Sub(domain.PositionAt(event.CreatedAt)); {
	case waited > 0: // only an emitted event is older than its place in the log
		c.emitted.Inc()
		c.intake.Observe(waited.Seconds())
	case domain.IsOwnType(event.Type):
		c.own.Inc()
	default:
		c.published.Inc()
	}
}

func (c *commits) countAttempt(attempt *domain.Attempt) {
	c.sending.Observe(attempt.Duration.Seconds())
	if attempt.Trigger == domain.TriggerFirst {
		c.delay.Observe(max(0, domain.PositionAt(attempt.At).Sub(attempt.Event)).Seconds())
	}
	switch failure := attempt.Failure; {
	case failure == nil:
		c.succeeded.Inc()
	case failure.Reason == "" || failure.Stale:
		c.retried.Inc()
	default:
		c.failed.Inc()
	}
}
