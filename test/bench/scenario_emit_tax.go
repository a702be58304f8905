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
	length:  30 * time.Second, // long enough for checkpoints, and for vacuums of the intake
	setup:   rig.Setup{Postgres: map[string]string{"commit_delay": "1000", "commit_siblings": "0"}},
	measure: measureEmitTax,
}

// emitTaxTurns is how often each kind of transaction has a turn. In one stretch
// each, the first would have the empty caches and the last the others' vacuum.
const emitTaxTurns = 4

func measureEmitTax(ctx context.Context, t trial) ([]figure, error) {
	kinds := []struct {
		route     rig.Route
		endpoints int
		load      rig.Load
		rate      float64
	}{{route: rig.ViaPlainInsert}, {route: rig.ViaSQL}, {route: rig.ViaSQL, endpoints: 1}}
	for i, kind := range kinds {
		orgs, err := t.CreateOrgs(ctx, 1, kind.endpoints)
		if err != nil {
			return nil, err
		}
		// An application does not slow down for its webhooks, so these clients run ahead.
		kinds[i].load = rig.Load{Orgs: orgs, Length: t.length / emitTaxTurns, Publishers: 32, Route: kind.route, RunAhead: true}
	}
	var longestWait float64
	for range emitTaxTurns {
		for i, kind := range kinds {
			result, err := t.Measure(ctx, kind.load)
			if err != nil {
				return nil, err
			}
			kinds[i].rate += result.PublishRate() / emitTaxTurns
			wait, err := t.lastIntakeWaitMS(ctx)
			if err != nil {
				return nil, err
			}
			longestWait = max(longestWait, wait)
		}
	}
	plain, unsubscribed, subscribed := kinds[0].rate, kinds[1].rate, kinds[2].rate
	return []figure{
		{name: "emit/plain, no endpoint", value: unsubscribed / plain},
		{name: "emit/plain, 1 endpoint", value: subscribed / plain},
		{name: "transactions/s, plain insert", value: plain},
		{name: "transactions/s, emit, no endpoint", value: unsubscribed},
		{name: "transactions/s, emit, 1 endpoint", value: subscribed},
		{name: "ms in the intake, at a turn's end", value: longestWait},
	}, nil
}

// lastIntakeWaitMS is how long the newest event took to reach the log. A mover
// that fell behind would leave the application more CPU than it could keep.
func (t trial) lastIntakeWaitMS(ctx context.Context) (wait float64, err error) {
	err = t.DB.QueryRow(ctx, `
		SELECT coalesce((SELECT 1000 * date_part('epoch', hooklog.time_of(position) - created_at)
		                 FROM hooklog.events ORDER BY position DESC LIMIT 1), 0)`).Scan(&wait)
	return wait, err
}
