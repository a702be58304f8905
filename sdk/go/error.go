package hooklog

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// Error is a refusal by the API, or by a proxy in front of it.
type Error struct {
	Status    int    `json:"-"`
	Code      string `json:"code"`  // stable, such as idempotency_key_reused
	Param     string `json:"param"` // the field at fault, if any
	Detail    string `json:"detail"`
	RequestID string `json:"request_id"`

	retryAfter time.Duration
}

func (e *Error) Error() string { return e.Detail }

func readError(response *http.Response) *Error {
	refusal := &Error{Status: response.StatusCode, Detail: "the server answered " + response.Status}
	if location := response.Header.Get("Location"); location != "" {
		refusal.Detail += " and points to " + location
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(refusal) // a proxy's page leaves the defaults
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16); err == nil {
		refusal.retryAfter = time.Duration(seconds) * time.Second
	}
	return refusal
}

// transient reports whether trying again may help.
func transient(err error) bool {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status >= http.StatusInternalServerError ||
			refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusRequestTimeout
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !untrusted && !errors.Is(err, http.ErrSchemeMismatch)
}

// pause doubles from a tenth of a second to about three, with jitter, unless the server asked for longer.
func pause(failures int, err error) time.Duration {
	wait := 100 * time.Millisecond << min(failures, 5)
	wait = wait/2 + rand.N(wait/2)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return max(wait, refusal.retryAfter)
	}
	return wait
}

// sleep reports false if the context ended first.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
