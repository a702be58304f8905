// Command bench measures Hooklog beside two reference senders and prints figures and ratios.
// Run it from its own folder, as "make bench" does; docs/benchmarks.md gives the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hooklog/hooklog/test/bench/reference"
)

type options struct {
	scenarios string
	senders   string
	runs      int
	length    time.Duration
	scale     float64
	list      bool
	river     reference.RiverTuning
}

func main() {
	var o options
	flag.StringVar(&o.scenarios, "scenarios", "throughput,latency,emit-tax", `comma-separated names, or "all"`)
	flag.StringVar(&o.senders, "senders", strings.Join(allSenders, ","), "comma-separated names")
	flag.IntVar(&o.runs, "runs", 3, "trials of each sender in each scenario; figures are their medians")
	flag.DurationVar(&o.length, "length", 0, "how long each measurement lasts (default: the scenario's own)")
	flag.Float64Var(&o.scale, "scale", 1, "multiplies the large counts of orgs, endpoints and events")
	flag.BoolVar(&o.list, "list", false, "list the scenarios")
	o.river.Bind(flag.CommandLine)
	flag.Parse()

	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: name scenarios with -scenarios", flag.Arg(0))
	case o.runs < 1 || o.scale <= 0 || o.length < 0:
		return fmt.Errorf("-runs (%d), -scale (%g) and -length (%s) must be positive", o.runs, o.scale, o.length)
	case o.list:
		return printScenarios(os.Stdout)
	}
	scenarios, err := selectScenarios(strings.Split(o.scenarios, ","))
	if err != nil {
		return err
	}

	// Every signal that would end the benchmark must first let it stop its processes.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	return runScenarios(ctx, scenarios, o)
}
