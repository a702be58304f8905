package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hooklog/hooklog/domain"
)

const metricsPath = "/metrics"

func (a *API) metricsRoute() {
	const summary = "Read the metrics, in Prometheus's text format"
	a.huma.OpenAPI().AddOperation(&huma.Operation{
		Method: http.MethodGet, Path: metricsPath, OperationID: "getMetrics", Tags: []string{"Health"}, Summary: summary,
		Description: summary + ". Roles: " + domain.MayOperate.Holders() + ". No key on HOOKLOG_METRICS_LISTEN.",
		Responses: map[string]*huma.Response{
			"200": {Description: "OK", Content: map[string]*huma.MediaType{"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}}}},
			"default": {Description: "Error", Content: map[string]*huma.MediaType{
				problemType: {Schema: &huma.Schema{Ref: "#/components/schemas/Problem"}},
			}},
		},
	})
	a.Router.Methods(http.MethodGet).Path(metricsPath).HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := a.authorize(w, r, domain.MayOperate); err != nil {
			a.refuse(w, err)
			return
		}
		a.Metrics.ServeHTTP(w, r)
	})
}

// Monitoring serves the health routes and the metrics, and nothing else. If it is open, the metrics take no key.
func (a *API) Monitoring(open bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == metricsPath && open && r.Method == http.MethodGet:
			a.Metrics.ServeHTTP(w, r)
		case path == metricsPath || isProbe(path):
			a.ServeHTTP(w, r)
		default:
			w.Header().Set(requestIDHeader, domain.NewID(domain.RequestPrefix))
			a.refuse(w, domain.Refuse(domain.Missing, "not_found", "",
				"this address serves only /healthz, /readyz and /metrics: the API is on HOOKLOG_LISTEN of a node with api in HOOKLOG_ROLES"))
		}
	})
}
