package domain

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// RetryPolicy says when a failed delivery is tried again, and for how long.
type RetryPolicy struct {
	Initial     time.Duration
	MaxInterval time.Duration
	Window      time.Duration
}

// Acknowledges reports whether a response status settles a delivery.
func Acknowledges(status int) bool { return status >= 200 && status < 300 }

// Retryable reports whether a failure with this status is worth another try.
// Status zero stands for no response.
func (e *Endpoint) Retryable(status int) bool {
	switch status {
	case http.StatusGone:
		return false
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return status/100 != 4 || e.RetryClientErrors
	}
}

// Judge decides what follows a failed attempt at a delivery.
//
// The window is spent only by attempts and by the waits that this policy chose.
// Time lost to a pause, a rate limit, an open circuit or Hooklog's own downtime
// comes after the due time and costs the delivery nothing.
func (p RetryPolicy) Judge(endpoint *Endpoint, owed Owed, attempt *Attempt, retryAfter string) Failure {
	failure := Failure{Tries: owed.Tries + 1, Spent: owed.Spent + attempt.Duration}
	if owed.Tries > 0 {
		failure.Spent += max(0, owed.Due.Sub(owed.LastTry))
	}
	switch {
	case !endpoint.Retryable(attempt.ResponseStatus):
		failure.Reason = ReasonClientError
	case p.Window-failure.Spent < time.Millisecond: // positions round the last wait down
		failure.Reason = ReasonExhausted
	default:
		wait, insisted := parseRetryAfter(retryAfter, attempt.At.Add(attempt.Duration))
		if !insisted {
			wait = Backoff(p.Initial, p.MaxInterval, failure.Tries)
		}
		failure.RetryIn, failure.Insisted = min(wait, p.MaxInterval, p.Window-failure.Spent), insisted
	}
	return failure
}

// Backoff is the wait after the nth failure: doubling from initial up to
// longest, give or take a tenth.
func Backoff(initial, longest time.Duration, failures int) time.Duration {
	waits := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(initial), backoff.WithMaxInterval(longest),
		backoff.WithMultiplier(2), backoff.WithRandomizationFactor(0.1),
		backoff.WithMaxElapsedTime(0), // the caller keeps the window
	)
	var wait time.Duration
	for range min(failures, 64) { // 64 doublings reach any cap
		wait = waits.NextBackOff()
	}
	return min(wait, longest) // the library adds jitter after its cap
}

// parseRetryAfter reads seconds or an HTTP date. Zero and the past count as
// nonsense, or a receiver could have itself called in a tight loop.
func parseRetryAfter(value string, now time.Time) (time.Duration, bool) {
	value = strings.TrimSpace(value)
	// Out of range, ParseUint gives its largest value, which the caller caps.
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, seconds > 0
	}
	date, err := http.ParseTime(value)
	return date.Sub(now), err == nil && date.After(now)
}
