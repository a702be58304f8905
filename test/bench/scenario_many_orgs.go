package main

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var manyOrgs = scenario{
	name:    "many-orgs",
	about:   "10,000 orgs with an endpoint each against one org",
	senders: allSenders,
	length:  10 * time.Second,
	measure: func(ctx context.Context, t trial) ([]figure, error) {
		one, err := t.measureOrgs(ctx, 1, 1, rig.Load{})
		if err != nil {
			return nil, err
		}
		many, err := t.measureOrgs(ctx, t.scaled(10_000), 1, rig.Load{})
		if err != nil {
			return nil, err
		}
		return append([]figure{
			{name: "many orgs/one org", value: many.DeliveryRate() / one.DeliveryRate()},
			{name: "deliveries/s, one org", value: one.DeliveryRate()},
			{name: "deliveries/s, many orgs", value: many.DeliveryRate()},
		}, cpuFigures(many)...), nil
	},
}
