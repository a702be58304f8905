package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var largeStore = []scenario{storeOf(1), storeOf(10)}

func storeOf(millions int) scenario {
	return scenario{
		name:    fmt.Sprintf("stored/%dm", millions),
		about:   fmt.Sprintf("throughput, lists and lookups with %d million events stored", millions),
		senders: hooklogOnly,
		length:  10 * time.Second,
		measure: func(ctx context.Context, t trial) ([]figure, error) {
			orgs, err := t.CreateOrgs(ctx, 1, 1)
			if err != nil {
				return nil, err
			}
			// The machine's speed drifts, so each size is held against an empty store in the same trial.
			empty, err := t.measureOrgs(ctx, 1, 1, rig.Load{})
			if err != nil {
				return nil, err
			}
			if err := t.StoreHistory(ctx, orgs[0], t.scaled(millions*1_000_000)); err != nil {
				return nil, err
			}
			full, err := t.Measure(ctx, rig.Load{Orgs: orgs, Length: t.length})
			if err != nil {
				return nil, err
			}
			reads, err := timeReads(ctx, t, orgs[0])
			return append([]figure{
				{name: "rate, against an empty store", value: full.DeliveryRate() / empty.DeliveryRate()},
				{name: "deliveries/s", value: full.DeliveryRate()},
			}, reads...), err
		},
	}
}

func timeReads(ctx context.Context, t trial, org *rig.Org) (figures []figure, err error) {
	var found struct{ Data []struct{ ID, Event string } }
	if _, err := timeGet(ctx, t, org, "/v1/webhook_deliveries?resource_id=in_777", &found); err != nil || len(found.Data) != 1 {
		return nil, fmt.Errorf("look up a stored delivery: found %d: %w", len(found.Data), err)
	}
	delivery, event := found.Data[0].ID, found.Data[0].Event
	weeksAgo := time.Now().AddDate(0, 0, -14).Format(time.DateOnly)
	for _, read := range [][2]string{
		{"events", "/v1/events"},
		{"events, oldest first", "/v1/events?order=asc"},
		{"events, deep cursor", "/v1/events?starting_after=" + event},
		{"events, rare type", "/v1/events?types=" + rig.RareType},
		{"events, old family", "/v1/events?types=invoice.*"},
		{"events, until", "/v1/events?until=" + weeksAgo},
		{"events, resource", "/v1/events?resource_id=in_777"},
		{"events, request", "/v1/events?request_id=req_none"},
		{"event by id", "/v1/events/" + event},
		{"deliveries", "/v1/webhook_deliveries"},
		{"deliveries, failed", "/v1/webhook_deliveries?status=failed"},
		{"deliveries, pending", "/v1/webhook_deliveries?status=pending"},
		{"deliveries, succeeded", "/v1/webhook_deliveries?status=succeeded&endpoint=" + org.EndpointID()},
		{"deliveries, rare type", "/v1/webhook_deliveries?types=" + rig.RareType},
		{"deliveries, failed of a common type", "/v1/webhook_deliveries?status=failed&types=invoice.kind3"},
		{"deliveries, until", "/v1/webhook_deliveries?until=" + weeksAgo},
		{"deliveries, resource", "/v1/webhook_deliveries?resource_id=in_777"},
		{"deliveries of an event", "/v1/webhook_deliveries?event=" + event},
		{"delivery by id", "/v1/webhook_deliveries/" + delivery},
	} {
		slower := 0.0
		for _, scope := range []*rig.Org{org, nil} {
			var times []float64
			for range 7 {
				ms, err := timeGet(ctx, t, scope, read[1], new(any))
				if err != nil {
					return nil, err
				}
				times = append(times, ms)
			}
			slower = max(slower, rig.Quantile(times, 0.5))
		}
		figures = append(figures, figure{name: "ms, " + read[0], value: slower})
	}
	return figures, nil
}

func timeGet(ctx context.Context, t trial, org *rig.Org, path string, answer any) (ms float64, err error) {
	start := time.Now()
	response, err := t.Get(ctx, org, path)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(answer)
	return time.Since(start).Seconds() * 1000, err
}
