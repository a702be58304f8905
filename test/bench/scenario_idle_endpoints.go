package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var idleEndpoints = scenario{
	name:    "idle-endpoints",
	about:   "a restart with 100,000 endpoints, then no traffic",
	senders: hooklogOnly,
	length:  30 * time.Second,
	setup:   rig.Setup{Postgres: map[string]string{"shared_preload_libraries": "pg_stat_statements"}},
	measure: measureIdleEndpoints,
}

func measureIdleEndpoints(ctx context.Context, t trial) ([]figure, error) {
	if _, err := t.CreateOrgs(ctx, t.scaled(100_000/rig.MaxEndpoints), rig.MaxEndpoints); err != nil {
		return nil, err
	}
	t.StopSender()
	if err := t.Tidy(ctx); err != nil {
		return nil, err
	}
	restarted := time.Now()
	if err := t.StartSender(ctx); err != nil {
		return nil, err
	}
	startTime := time.Since(restarted)

	// Work that follows a start, such as taking leases, is not idling.
	if err := rig.Sleep(ctx, t.length/5); err != nil {
		return nil, err
	}
	if _, err := t.DB.Exec(ctx, `CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()`); err != nil {
		return nil, fmt.Errorf("start counting queries: %w", err)
	}
	before := t.CPU(ctx)
	if err := rig.Sleep(ctx, t.length); err != nil {
		return nil, err
	}
	used := t.CPU(ctx).Since(before)

	var queries float64
	err := t.DB.QueryRow(ctx, `
		SELECT coalesce(sum(calls), 0) FROM pg_stat_statements
		WHERE query !~ 'pg_stat_statements|^SELECT pg_backend_pid\(\)$' -- the benchmark's own`).Scan(&queries)
	if err != nil {
		return nil, fmt.Errorf("count queries: %w", err)
	}
	seconds := t.length.Seconds()
	return []figure{
		{name: "seconds to start", value: startTime.Seconds()},
		{name: "% of a core, sender", value: 100 * used.Sender / seconds},
		{name: "% of a core, Postgres", value: 100 * used.Postgres / seconds},
		{name: "queries/s", value: queries / seconds},
		{name: "MB resident, peak", value: t.PeakMemoryMB()},
	}, nil
}
