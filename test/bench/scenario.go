package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

// catalog has every scenario. To add one, write it in a file of its own and name it here.
var catalog = slices.Concat(
	throughput,
	[]scenario{latency, emitTax},
	overTLS, realPayloads, sqlEmit,
	[]scenario{streams, replay}, largeStore,
	[]scenario{manyOrgs, slowEndpoints, hangingEndpoints, oldSnapshot, idleEndpoints, storage, pages},
)

var (
	allSenders     = []string{rig.Hooklog, rig.River, rig.Ceiling}
	durableSenders = []string{rig.Hooklog, rig.River}
	hooklogOnly    = []string{rig.Hooklog}
)

// scenario is one question put to each of its senders.
type scenario struct {
	name    string // variants are named "family/variant"
	about   string
	senders []string
	length  time.Duration // of each measurement, unless -length is given
	setup   rig.Setup
	measure func(context.Context, trial) ([]figure, error) // the headline figure comes first
}

// trial is one run of a scenario against one sender.
type trial struct {
	*rig.Rig
	length time.Duration
	scale  float64
}

// scaled applies -scale to one of a scenario's large counts.
func (t trial) scaled(count int) int { return max(1, int(float64(count)*t.scale)) }

// measureOrgs creates orgs and measures the load on them for the trial's length.
func (t trial) measureOrgs(ctx context.Context, orgs, endpointsEach int, load rig.Load) (_ rig.Result, err error) {
	if load.Orgs, err = t.CreateOrgs(ctx, orgs, endpointsEach); err != nil {
		return rig.Result{}, err
	}
	load.Length = t.length
	return t.Measure(ctx, load)
}

// selectScenarios resolves names of scenarios, names of families, and "all".
func selectScenarios(names []string) ([]scenario, error) {
	var selected []scenario
	for _, name := range names {
		before := len(selected)
		for _, s := range catalog {
			if name == "all" || name == s.name || strings.HasPrefix(s.name, name+"/") {
				selected = append(selected, s)
			}
		}
		if len(selected) == before {
			return nil, fmt.Errorf("unknown scenario %q: see -list", name)
		}
	}
	return selected, nil
}

func printScenarios(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, s := range catalog {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", s.name, s.length, strings.Join(s.senders, ","), s.about)
	}
	return table.Flush()
}
