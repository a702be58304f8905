package metrics

import (
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// publishing counts the requests that publish, as their senders see them.
type publishing struct {
	accepted, refused, overloaded, failed prometheus.Counter
	duration                              prometheus.Histogram
}

func newPublishing(factory promauto.Factory) *publishing {
	requests := counters(factory, "hooklog_publish_requests_total", "Requests to publish an event or a batch.", "outcome")
	return &publishing{
		accepted: requests("accepted"), refused: requests("refused"), overloaded: requests("overloaded"), failed: requests("failed"),
		duration: histogram(factory, "hooklog_publish_duration_seconds", "Time to accept an event or a batch."),
	}
}

// WatchPublishing counts and times the requests to next that publish, and passes the rest untouched.
func (m *Metrics) WatchPublishing(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := strings.TrimSuffix(r.URL.Path, "/"); r.Method != http.MethodPost || path != "/v1/events" && path != "/v1/events/batch" {
			next.ServeHTTP(w, r)
			return
		}
		began, response := time.Now(), &statusWriter{ResponseWriter: w}
		next.ServeHTTP(response, r)
		m.publishing.count(response.status, time.Since(began))
	})
}

func (p *publishing) count(status int, took time.Duration) {
	switch {
	case status == http.StatusCreated:
		p.accepted.Inc()
		p.duration.Observe(took.Seconds())
	case status == http.StatusTooManyRequests:
		p.overloaded.Inc()
	case status >= http.StatusInternalServerError:
		p.failed.Inc()
	default:
		p.refused.Inc()
	}
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
