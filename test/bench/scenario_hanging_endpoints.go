package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var hangingEndpoints = scenario{
	name:    "hanging-endpoints",
	about:   "a healthy endpoint beside 100 that hang and are owed 1,000,000 deliveries",
	senders: hooklogOnly,
	length:  15 * time.Second, // longer than the delivery timeout, so that a wave of timeouts falls within it
	measure: measureHangingEndpoints,
}

func measureHangingEndpoints(ctx context.Context, t trial) ([]figure, error) {
	const endpoints, owed = 100, 1_000_000

	alone, err := t.measureOrgs(ctx, 1, 1, rig.Load{})
	if err != nil {
		return nil, err
	}

	tarpit, err := rig.StartTarpit()
	if err != nil {
		return nil, err
	}
	defer tarpit.Close()
	hanging, err := t.CreateHangingOrg(ctx, tarpit, endpoints)
	if err != nil {
		return nil, err
	}
	if _, err := t.Drive(ctx, rig.Load{Orgs: hanging, Events: t.scaled(owed / endpoints)}); err != nil {
		return nil, fmt.Errorf("build the backlog: %w", err)
	}

	beside, err := t.measureOrgs(ctx, 1, 1, rig.Load{})
	if err != nil {
		return nil, err
	}
	return []figure{
		{name: "beside the backlog/alone", value: beside.DeliveryRate() / alone.DeliveryRate()},
		{name: "deliveries/s, alone", value: alone.DeliveryRate()},
		{name: "deliveries/s, beside the backlog", value: beside.DeliveryRate()},
		{name: "MB resident, peak", value: t.PeakMemoryMB()},
	}, nil
}
