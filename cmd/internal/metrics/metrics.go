// Package metrics tells Prometheus what a node does and what the cluster owes.
// No label takes its value from a user, so the number of series is fixed.
package metrics

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hooklog/hooklog/projections"
)

// Metrics is the http.Handler that Prometheus scrapes.
type Metrics struct {
	http.Handler
	publishing *publishing
}

// New starts counting what the ledger commits. Call it before the first append.
// ready is the node's readiness check.
func New(ledger *projections.Ledger, version string, ready func(context.Context) error) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newCluster(ledger))
	factory := promauto.With(registry)

	flag := func(opts prometheus.GaugeOpts, holds func() bool) {
		factory.NewGaugeFunc(opts, func() float64 {
			if holds() {
				return 1
			}
			return 0
		})
	}
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "hooklog_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
	}).Set(1)
	flag(prometheus.GaugeOpts{Name: "hooklog_ready", Help: "1 if /readyz answers 200."},
		func() bool { return ready(context.Background()) == nil })
	flag(prometheus.GaugeOpts{Name: "hooklog_listener_up", Help: "1 if NOTIFY reaches this node, 0 if it only polls."},
		ledger.Store.Listening)

	ledger.Committed = newCommits(factory).count
	return &Metrics{Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), publishing: newPublishing(factory)}
}

// secondsBuckets span a commit on a local disk and a backlog of an hour.
var secondsBuckets = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600}

func histogram(factory promauto.Factory, name, help string) prometheus.Histogram {
	return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: secondsBuckets})
}

func counters(factory promauto.Factory, name, help, label string) func(value string) prometheus.Counter {
	vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	return func(value string) prometheus.Counter { return vector.WithLabelValues(value) }
}
