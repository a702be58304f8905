package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var replay = scenario{
	name:    "replay",
	about:   "1,000,000 events replayed to the endpoint that got them live, with live events beside them",
	senders: hooklogOnly,
	measure: measureReplay,
}

func measureReplay(ctx context.Context, t trial) ([]figure, error) {
	orgs, err := t.CreateOrgs(ctx, 1, 1)
	if err != nil {
		return nil, err
	}
	live, err := t.Drive(ctx, rig.Load{Orgs: orgs, Events: t.scaled(1_000_000)})
	if err != nil {
		return nil, err
	}
	// A new process has no event cached, and its peak memory is the replay's own.
	t.StopSender()
	if err := t.StartSender(ctx); err != nil {
		return nil, err
	}

	began := time.Now()
	counted, err := t.CountReplay(orgs[0])
	if err != nil {
		return nil, err
	}
	dryRun := time.Since(began)
	running, err := t.StartReplay(orgs[0])
	if err != nil {
		return nil, err
	}
	answer := time.Since(began) - dryRun
	if counted != running.Total {
		return nil, fmt.Errorf("the dry run counted %d of %d", counted, running.Total)
	}

	var latencies []float64
	for completed := false; !completed; {
		beside, err := t.Drive(ctx, rig.Load{Orgs: orgs, PerSecond: 20, Length: time.Second})
		if err != nil {
			return nil, err
		}
		latencies = append(latencies, beside.LatenciesMS()...)
		if completed, err = running.Completed(ctx); err != nil {
			return nil, err
		}
	}
	return []figure{
		{name: "replay/live", value: running.DeliveryRate() / live.DeliveryRate()},
		{name: "deliveries/s, live", value: live.DeliveryRate()},
		{name: "deliveries/s, replay", value: running.DeliveryRate()},
		{name: "MB resident, peak", value: t.PeakMemoryMB()},
		{name: "ms for a live event, median", value: rig.Quantile(latencies, 0.5)},
		{name: "ms for a live event, slowest", value: rig.Quantile(latencies, 1)},
		{name: "ms to answer the request", value: answer.Seconds() * 1000},
		{name: "s for a dry run", value: dryRun.Seconds()},
	}, nil
}
