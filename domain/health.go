package domain

import "time"

// Health is an endpoint's current run of failures. The zero value is healthy.
type Health struct {
	FailingSince Position      `json:"failing_since"`
	FailingFor   time.Duration `json:"failing_for"` // the part of the time since then that attempts confirm
}

// Failing reports whether the last attempt failed.
func (h Health) Failing() bool { return h.FailingSince != 0 }

// Current drops a run of failures from before the endpoint was last enabled or moved.
func (h Health) Current(endpoint *Endpoint) Health {
	if h.FailingSince < endpoint.HealthFrom {
		return Health{}
	}
	return h
}

// HealthPolicy says when failures open an endpoint's circuit, warn its admins and disable it.
type HealthPolicy struct {
	BreakerThreshold int // zero turns the breaker off
	WarnAfter        time.Duration
	DisableAfter     time.Duration
}

// Fail adds a failure to a run. watched is how long Hooklog has been running
// since the run's last failure, so its own downtime adds nothing. No gap counts
// for more than a third of DisableAfter, so it takes at least four attempts
// across that time to disable.
func (p HealthPolicy) Fail(health Health, now Position, watched time.Duration) Health {
	if !health.Failing() {
		return Health{FailingSince: now}
	}
	health.FailingFor += min(watched, p.DisableAfter/3+1)
	return health
}

// Trips reports whether that many retryable failures in a row open the circuit.
func (p HealthPolicy) Trips(consecutive int) bool {
	return p.BreakerThreshold > 0 && consecutive >= p.BreakerThreshold
}

// ProbeWait is the time before the nth probe of an open circuit.
func ProbeWait(n int) time.Duration { return Backoff(time.Second, time.Minute, n) }
