package api

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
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
	caller.RequestID, caller.Traceparent = w.Header().Get(requestIDHeader), r.Header.Get(domain.TraceparentHeader)
	return caller, err
}

const (
	orgHeader  = "Hooklog-Org"
	modeHeader = "Hooklog-Mode"
)

// admitted is a request that may go ahead.
type admitted struct {
	caller service.Caller
	body   []byte
	hold   hold // release it when done with the body, whatever the error
}

// admit authorizes a request, finds room for its body in the budget, and only then reads it.
func (a *API) admit(w http.ResponseWriter, r *http.Request, permission domain.Permission, budget *budget, limit int64) (in admitted, err error) {
	if in.caller, err = a.authorize(w, r, permission); err != nil {
		return in, err
	}
	if r.ContentLength > limit {
		return in, errTooLarge(limit)
	}
	authorized, size := time.Now(), r.ContentLength
	if size < 0 { // chunked
		size = limit
	}
	if in.hold, err = budget.reserve(r.Context(), in.caller.Reach.Org, size); err != nil {
		return in, err
	}
	if in.body, err = readBody(w, r, limit); err != nil {
		return in, err
	}
	in.hold.shrink(int64(len(in.body)))
	if time.Since(authorized) > projections.Freshness/2 { // holding a body back must not outlast the key's revocation
		in.caller, err = a.authorize(w, r, permission)
	}
	return in, err
}

func errTooLarge(limit int64) error {
	return domain.Refuse(domain.TooLarge, "too_large", "", "the request's body is larger than the limit of %d bytes", limit)
}

func readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	body := bytes.TrimPrefix(buffer.Bytes(), []byte("\uFEFF"))
	switch _, overLimit := errors.AsType[*http.MaxBytesError](err); {
	case overLimit:
		return nil, errTooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, newProblem(http.StatusRequestTimeout, "request_timeout", "", "the request's body took too long to arrive")
	case err != nil:
		return nil, domain.Refuse(domain.Malformed, "incomplete_body", "", "the request's body broke off")
	case !utf8.Valid(body):
		return nil, domain.Refuse(domain.Malformed, "invalid_json", "", "the body must be JSON in UTF-8: save it in that encoding")
	default:
		return body, nil
	}
}
