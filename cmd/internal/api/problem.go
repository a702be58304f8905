package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// Problem is an error, as RFC 9457 shapes it.
type Problem struct {
	Status    int     `json:"status" example:"422"`
	Title     string  `json:"title" example:"Unprocessable Entity"`
	Detail    string  `json:"detail" example:"url must be HTTPS in live mode" doc:"What is wrong, and how to mend it."`
	Code      string  `json:"code" example:"invalid_parameter" doc:"Stable, for programs."`
	Param     *string `json:"param" example:"url" doc:"The field at fault."`
	RequestID string  `json:"request_id" example:"req_01h455vb4pex5vsknk084sn02q"`
}

const problemType = "application/problem+json"

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return problemType }

func newProblem(status int, code, param, detail string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: domain.Readable(detail), Code: code, Param: domain.OrNull(param)}
}

func internalProblem() *Problem {
	return newProblem(http.StatusInternalServerError, "internal_error", "", "something went wrong in Hooklog: its log has the cause under this request's id")
}

var statuses = map[domain.Fault]int{
	domain.Malformed:       http.StatusBadRequest,
	domain.Unauthenticated: http.StatusUnauthorized,
	domain.Forbidden:       http.StatusForbidden,
	domain.Missing:         http.StatusNotFound,
	domain.Conflict:        http.StatusConflict,
	domain.Gone:            http.StatusGone,
	domain.TooLarge:        http.StatusRequestEntityTooLarge,
	domain.Invalid:         http.StatusUnprocessableEntity,
	domain.Overloaded:      http.StatusTooManyRequests,
	domain.Unavailable:     http.StatusServiceUnavailable,
}

// ProblemOf is the one place where an error becomes HTTP. internal says that
// the error is not the caller's, and should be logged.
func ProblemOf(err error) (problem *Problem, internal bool) {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem, false
	}
	if refusal := service.Refusal(err); refusal != nil {
		return newProblem(statuses[refusal.Fault], refusal.Code, refusal.Param, refusal.Detail), false
	}
	return internalProblem(), true
}

func (a *API) problemFor(w http.ResponseWriter, err error) *Problem {
	problem, internal := ProblemOf(err)
	if internal {
		a.log.Error().Err(err).Str("request_id", w.Header().Get(requestIDHeader)).Msg("a request failed")
	}
	return problem
}

func (a *API) refuse(w http.ResponseWriter, err error) { writeProblem(w, a.problemFor(w, err)) }

// sign ties a problem to its response, and sets the headers that its status calls for.
func (p *Problem) sign(w http.ResponseWriter) *Problem {
	p.RequestID = w.Header().Get(requestIDHeader)
	switch p.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	return p
}

func writeProblem(w http.ResponseWriter, problem *Problem) {
	problem = problem.sign(w)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(problem.Status)
	_ = encode(w, problem) // the client has gone
}

// huma offers only these package variables for its strictness, and for giving its own errors our shape.
func init() {
	huma.ValidateStrictCasing = true // or "Status" would pass as a known field, and then be ignored
	huma.NewError = func(status int, message string, errs ...error) huma.StatusError {
		return humaProblem(status, message, errs)
	}
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, errs ...error) huma.StatusError {
		_, w := humamux.Unwrap(ctx)
		return humaProblem(status, message, errs).sign(w)
	}
}

func humaProblem(status int, message string, errs []error) *Problem {
	for _, err := range errs {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok && status == http.StatusUnprocessableEntity {
			problem, _ := ProblemOf(service.BrokenRule(detail))
			return problem
		}
	}
	return newProblem(status, strings.ToLower(strings.ReplaceAll(http.StatusText(status), " ", "_")), "", message)
}
