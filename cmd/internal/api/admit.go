package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// authorize finds who is calling and whether they may, before anything of the body is read.
func (a *API) authorize(w http.ResponseWriter, r *http.Request, permission domain.Permission) (service.Caller, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return service.Caller{}, domain.Refuse(domain.Unauthenticated, "missing_key", "", "send your key in the header Authorization: Bearer sk_…")
	}
	caller, err := a.service.Authenticate(r.Context(), token)
	if err == nil {
		caller, err = caller.Narrow(orgHeader, r.Header.Get(orgHeader), modeHeader, r.Header.Get(modeHeader))
	}
	if err == nil {
		err = caller.Require(permission)
	}
	caller.RequestID = w.Header().Get(requestIDHeader)
	return caller, err
}

const (
	orgHeader  = "Hooklog-Org"
	modeHeader = "Hooklog-Mode"
)

// The bytes of request bodies that a node works on at once. Customers' requests
// have their own budget, so they cannot crowd out the operator's events.
const (
	publishingBudget = 2 * domain.MaxBatchBytes
	managingBudget   = 64 << 20
	requestOverhead  = 16 << 10 // what even an empty request costs
	admissionWait    = time.Second
)

// admission keeps memory flat under overload, by refusing requests before their bodies are read.
type admission struct {
	bytes  *semaphore.Weighted
	budget int64
}

func newAdmission(budget int64) *admission { return &admission{semaphore.NewWeighted(budget), budget} }

// readBody returns the request's body. Call release when done with it, whatever the error.
func (a *admission) readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, release func(), err error) {
	release = func() {}
	tooLarge := func() error {
		return domain.Refuse(domain.TooLarge, "too_large", "", "the request's body is larger than the limit of %d bytes", limit)
	}
	if r.ContentLength > limit {
		return nil, release, tooLarge()
	}
	weight := r.ContentLength
	if weight < 0 { // chunked
		weight = limit
	}
	weight = min(weight+requestOverhead, a.budget)
	if !a.acquire(r.Context(), weight) {
		return nil, release, domain.Refuse(domain.Overloaded, "overloaded", "", "this node has more requests than it can take: try again")
	}
	release = func() { a.bytes.Release(weight) }

	buffer := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err = buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	body = bytes.TrimPrefix(buffer.Bytes(), []byte("\uFEFF"))
	switch _, overLimit := errors.AsType[*http.MaxBytesError](err); {
	case overLimit:
		err = tooLarge()
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = newProblem(http.StatusRequestTimeout, "request_timeout", "", "the request's body took too long to arrive")
	case err != nil:
		err = domain.Refuse(domain.Malformed, "incomplete_body", "", "the request's body broke off")
	case !utf8.Valid(body):
		err = domain.Refuse(domain.Malformed, "invalid_json", "", "the body must be JSON in UTF-8: save it in that encoding")
	}
	return body, release, err
}

func (a *admission) acquire(ctx context.Context, weight int64) bool {
	if a.bytes.TryAcquire(weight) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, admissionWait)
	defer cancel()
	return a.bytes.Acquire(ctx, weight) == nil
}
