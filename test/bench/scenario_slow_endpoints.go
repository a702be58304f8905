package main

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var slowEndpoints = scenario{
	name:    "slow-endpoints",
	about:   "1,000 endpoints that answer after 1 s",
	senders: hooklogOnly,
	length:  20 * time.Second,
	setup:   rig.Setup{AnswerAfter: time.Second},
	measure: measureSlowEndpoints,
}

func measureSlowEndpoints(ctx context.Context, t trial) ([]figure, error) {
	orgs, err := t.CreateOrgs(ctx, 1, min(t.scaled(1000), rig.MaxEndpoints))
	if err != nil {
		return nil, err
	}

	// Only the second half counts, since a sender may widen its concurrency step by step.
	samples := make(chan []float64, 1)
	go func() { samples <- sampleInFlight(ctx, t.Receiver, t.length/2, t.length) }()
	// At this fan-out, many publishers would overshoot the limit on the backlog several times over.
	result, err := t.Drive(ctx, rig.Load{Orgs: orgs, Length: t.length, Publishers: 1})
	if err != nil {
		return nil, err
	}
	inFlight := <-samples
	return []figure{
		{name: "in flight, median", value: rig.Quantile(inFlight, 0.5)},
		{name: "in flight, peak", value: rig.Quantile(inFlight, 1)},
		{name: "deliveries/s", value: result.DeliveryRateBetween(t.length/2, t.length)},
		{name: "MB resident, peak", value: t.PeakMemoryMB()},
	}, nil
}

func sampleInFlight(ctx context.Context, receiver *rig.Receiver, from, to time.Duration) []float64 {
	var samples []float64
	for start := time.Now(); time.Since(start) < to && rig.Sleep(ctx, 20*time.Millisecond) == nil; {
		if time.Since(start) >= from {
			samples = append(samples, float64(receiver.InFlight()))
		}
	}
	return samples
}
