package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var throughput = throughputFamily(
	scenario{name: "throughput", about: "1 KiB events", senders: allSenders},
	fixedLoad(rig.Load{}),
)

// loadFunc prepares a load, which may take a download.
type loadFunc func(context.Context) (rig.Load, error)

func fixedLoad(load rig.Load) loadFunc {
	return func(context.Context) (rig.Load, error) { return load, nil }
}

// throughputFamily makes two scenarios of a load at full speed: to 1 endpoint, and to 10.
func throughputFamily(base scenario, prepare loadFunc) []scenario {
	var family []scenario
	for _, endpoints := range []int{1, 10} {
		s := base
		s.name = fmt.Sprintf("%s/%d", base.name, endpoints)
		s.about = fmt.Sprintf("%s, %d publishers, fan-out %d", base.about, rig.Publishers, endpoints)
		s.length = 10 * time.Second
		s.measure = func(ctx context.Context, t trial) ([]figure, error) {
			load, err := prepare(ctx)
			if err != nil {
				return nil, err
			}
			result, err := t.measureOrgs(ctx, 1, endpoints, load)
			if err != nil {
				return nil, err
			}
			return append([]figure{{name: "deliveries/s", value: result.DeliveryRate()}}, cpuFigures(result)...), nil
		}
		family = append(family, s)
	}
	return family
}

func cpuFigures(result rig.Result) []figure {
	microsecondsEach := 1e6 / float64(result.Deliveries())
	return []figure{
		{name: "CPU µs/delivery, sender", value: result.CPU.Sender * microsecondsEach},
		{name: "CPU µs/delivery, Postgres", value: result.CPU.Postgres * microsecondsEach},
		{name: "CPU µs/delivery, harness", value: result.CPU.Harness * microsecondsEach},
	}
}
