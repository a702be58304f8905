package main

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var latency = scenario{
	name:    "latency",
	about:   "from the start of a publish to its arrival, at 100 events a second",
	senders: allSenders,
	length:  10 * time.Second,
	measure: func(ctx context.Context, t trial) ([]figure, error) {
		result, err := t.measureOrgs(ctx, 1, 1, rig.Load{PerSecond: 100})
		if err != nil {
			return nil, err
		}
		return append([]figure{
			{name: "ms, median", value: result.LatencyMS(0.5)},
			{name: "ms, 99th percentile", value: result.LatencyMS(0.99)},
		}, cpuFigures(result)...), nil
	},
}
