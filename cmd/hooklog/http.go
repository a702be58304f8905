package main

import (
	"context"
	"fmt"
	stdlog "log"
	"net"
	"net/http"
	"time"

	"github.com/hooklog/hooklog/cmd/internal/api"
	"github.com/hooklog/hooklog/cmd/internal/dashboard"
	"github.com/hooklog/hooklog/cmd/internal/metrics"
)

// serveMonitoring serves the metrics with no key, and the health routes, on HOOKLOG_METRICS_LISTEN if that is set.
func (n *node) serveMonitoring(ctx context.Context, handler http.Handler) (stop func() error, err error) {
	if n.settings.MetricsListen == "" {
		return func() error { return nil }, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", n.settings.MetricsListen)
	if err != nil {
		return nil, fmt.Errorf("HOOKLOG_METRICS_LISTEN: %w", err)
	}
	server := n.httpServer(handler)
	go func() { _ = server.Serve(listener) }() // Prometheus reports a target that has gone, and deliveries need not stop for it
	n.log.Info().Str("address", listener.Addr().String()).Msg("serving metrics")
	return server.Close, nil
}

func (n *node) httpServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute + n.settings.DeliveryTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          stdlog.New(n.log, "", 0),
	}
}

// handlers are what HOOKLOG_LISTEN and HOOKLOG_METRICS_LISTEN serve. Call it before the node appends.
func (n *node) handlers(stopping context.Context) (main, monitoring http.Handler) {
	routes := api.New(stopping, n.service, n.log)
	measured := metrics.New(n.ledger, currentVersion(), routes.Ready)
	routes.Metrics = measured
	if !n.settings.has("api") {
		return routes.Monitoring(false), routes.Monitoring(true)
	}
	ancestors, _ := dashboard.ParseOrigins(n.settings.FrameAncestors)
	dashboard.Mount(stopping, routes, dashboard.Config{Service: n.service, Log: n.log, PublicURL: n.publicURL, FrameAncestors: ancestors})
	return measured.WatchPublishing(routes), routes.Monitoring(true)
}
