package main

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var streams = scenario{
	name:    "streams",
	about:   "5,000 open streams of 500 orgs, from publish to client at 200 events a second",
	senders: hooklogOnly,
	length:  20 * time.Second, // longer than the time between keep-alives
	measure: func(ctx context.Context, t trial) ([]figure, error) {
		ctx, closeStreams := context.WithCancel(ctx)
		defer closeStreams()
		orgs, err := t.CreateStreamingOrgs(ctx, t.scaled(500), 10)
		if err != nil {
			return nil, err
		}
		result, err := t.Measure(ctx, rig.Load{Orgs: orgs, PerSecond: 200, Length: t.length})
		if err != nil {
			return nil, err
		}
		return []figure{
			{name: "ms, 99th percentile", value: result.LatencyMS(0.99)},
			{name: "ms, median", value: result.LatencyMS(0.5)},
			{name: "peak MB", value: t.PeakMemoryMB()},
		}, nil
	},
}
