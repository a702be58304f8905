package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"

	"github.com/hooklog/hooklog/domain"
)

// Health answers the two probes.
type Health struct {
	Status string `json:"status" enum:"ok"`
}

func (a *API) healthRoutes() {
	a.probe("/healthz", "getHealth", "Check that the process is alive", func(context.Context) error { return nil })
	a.probe("/readyz", "getReadiness", "Check that this node can take events", a.Ready)
}

// asProbe makes a plain GET of what monitors send to the health routes: a HEAD, or a query to defeat caches.
// The server keeps the original request, and so still sends no body for a HEAD.
func asProbe(r *http.Request) *http.Request {
	r = r.Clone(r.Context())
	if r.URL.RawQuery = ""; r.Method == http.MethodHead {
		r.Method = http.MethodGet
	}
	return r
}

func isProbe(path string) bool { return path == "/healthz" || path == "/readyz" }

func (a *API) probe(path, id, summary string, check func(context.Context) error) {
	huma.Register(a.huma, huma.Operation{
		Method: http.MethodGet, Path: path, OperationID: id, Tags: []string{"Health"}, Summary: summary, Description: summary + ". No key.",
		Security: []map[string][]string{{}}, Errors: []int{http.StatusServiceUnavailable},
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			if err := check(ctx.Context()); err != nil {
				_, w := humamux.Unwrap(ctx)
				a.refuse(w, err)
				return
			}
			next(ctx)
		}},
	}, func(context.Context, *struct{}) (*struct{ Body Health }, error) {
		return &struct{ Body Health }{Health{"ok"}}, nil
	})
}

// Ready says why this node should be sent no requests, if it should not.
func (a *API) Ready(ctx context.Context) error {
	if a.stopping.Err() != nil {
		return domain.Refuse(domain.Unavailable, "stopping", "", "this node is stopping")
	}
	return a.service.Ready(ctx)
}
