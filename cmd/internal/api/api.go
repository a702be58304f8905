// Package api is the REST way into the service. One definition of each route
// validates its requests and describes it in the OpenAPI document.
package api

import (
	"context"
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"
	"github.com/gorilla/mux"
	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// API is an http.Handler.
type API struct {
	// Router takes further routes, which then share the request ids and the 404s and 405s.
	Router *mux.Router
	// Metrics answers /metrics once the key is checked.
	Metrics http.Handler

	service  *service.Service
	log      zerolog.Logger
	huma     huma.API
	stopping context.Context // ends when the node begins to stop

	publishing, managing, answering *budget
}

// New builds the routes. It does not use the service until a request comes.
func New(stopping context.Context, s *service.Service, log zerolog.Logger) *API {
	// Cleaning a path would answer a POST with a 301, which clients follow with a GET.
	router := mux.NewRouter().SkipClean(true)
	a := &API{
		Router: router, service: s, log: log, stopping: stopping, huma: humamux.New(router, openAPIConfig()),
		publishing: newBudget(publishingBudget, publishingShare), managing: newBudget(managingBudget, managingShare),
		answering: newBudget(answeringBudget, answeringShare),
	}
	// The router tries routes in order, so the busiest come first.
	a.publishRoutes()
	a.streamRoute() // ahead of /v1/events/{id}
	a.eventRoutes()
	a.endpointRoutes()
	a.deliveryRoutes()
	a.replayRoutes()
	a.controlRoutes()
	a.catalogRoutes()
	a.accountRoutes()
	a.portalRoutes()
	a.healthRoutes()
	a.metricsRoute()
	a.openAPIRoute()
	router.NotFoundHandler = http.HandlerFunc(a.noRoute)
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return a
}

const requestIDHeader = "Request-Id"

// ServeHTTP wraps the router, whose own middleware would skip 404s and 405s.
func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header()[requestIDHeader] = []string{domain.NewID(domain.RequestPrefix)}
	defer func() {
		if cause := recover(); cause != nil {
			if cause != http.ErrAbortHandler { //nolint:errorlint // net/http panics with the value itself
				a.log.Error().Bytes("stack", debug.Stack()).Msgf("panic: %v", cause)
				writeProblem(w, internalProblem())
			}
		}
	}()
	if strings.HasPrefix(r.URL.Path, "/v1/") {
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
	} else if isProbe(r.URL.Path) {
		r = asProbe(r)
	}
	a.Router.ServeHTTP(w, r)
}

func (a *API) noRoute(w http.ResponseWriter, r *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		var match mux.RouteMatch
		if probe := (&http.Request{Method: method, URL: r.URL}); a.Router.Match(probe, &match) && match.MatchErr == nil {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		a.refuse(w, domain.NotFound("route", r.URL.Path))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	writeProblem(w, newProblem(http.StatusMethodNotAllowed, "method_not_allowed", "", "this route takes "+strings.Join(allowed, ", ")))
}
