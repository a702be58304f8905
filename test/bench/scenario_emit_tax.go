package main

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var emitTax = scenario{
	name:    "emit-tax",
	about:   "32 application clients that emit against ones that insert, with 1 ms added to each flush",
	senders: hooklogOnly,
	length:  5 * time.Second,
	setup:   rig.Setup{Postgres: map[string]string{"commit_delay": "1000", "commit_siblings": "0"}},
	measure: measureEmitTax,
}

func measureEmitTax(ctx context.Context, t trial) ([]figure, error) {
	transactionRate := func(route rig.Route, endpoints int) (float64, error) {
		// An application does not slow down for its webhooks, so these clients run ahead.
		result, err := t.measureOrgs(ctx, 1, endpoints, rig.Load{Publishers: 32, Route: route, RunAhead: true})
		return result.PublishRate(), err
	}
	plain, err := transactionRate(rig.ViaPlainInsert, 0)
	if err != nil {
		return nil, err
	}
	// This load ends only when all has arrived, so it leaves no work behind for the next.
	subscribed, err := transactionRate(rig.ViaSQL, 1)
	if err != nil {
		return nil, err
	}
	unsubscribed, err := transactionRate(rig.ViaSQL, 0)
	if err != nil {
		return nil, err
	}
	return []figure{
		{name: "emit/plain, no endpoint", value: unsubscribed / plain},
		{name: "emit/plain, 1 endpoint", value: subscribed / plain},
		{name: "transactions/s, plain insert", value: plain},
		{name: "transactions/s, emit, no endpoint", value: unsubscribed},
		{name: "transactions/s, emit, 1 endpoint", value: subscribed},
	}, nil
}
