package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

// trialAllowance bounds what a trial does outside its measurements, such as filling the database.
const trialAllowance = 20 * time.Minute

func runScenarios(ctx context.Context, scenarios []scenario, o options) error {
	dir, err := os.MkdirTemp("", "hooklog-bench-")
	if err != nil {
		return fmt.Errorf("make a folder for the binaries: %w", err)
	}
	defer os.RemoveAll(dir)

	var senders []*rig.Sender
	for name := range strings.SplitSeq(o.senders, ",") {
		sender, err := rig.Build(ctx, name, dir, o.river)
		if err != nil {
			return err
		}
		senders = append(senders, sender)
	}

	for _, s := range scenarios {
		s.length = cmp.Or(o.length, s.length)
		takingPart := slices.DeleteFunc(slices.Clone(senders), func(sender *rig.Sender) bool {
			return !slices.Contains(s.senders, sender.Name)
		})
		if len(takingPart) == 0 {
			fmt.Printf("\n%s: skipped, since it is only for %s\n", s.name, strings.Join(s.senders, " and "))
			continue
		}
		if err := runScenario(ctx, s, takingPart, o); err != nil {
			return err
		}
	}
	return nil
}

// runScenario lets the senders take turns, so that a busy spell of the machine falls on all alike.
func runScenario(ctx context.Context, s scenario, senders []*rig.Sender, o options) error {
	fmt.Printf("\n%s: %s (length %s, scale %g, runs %d)\n", s.name, s.about, s.length, o.scale, o.runs)
	var results report
	for run := 1; run <= o.runs; run++ {
		for _, sender := range senders {
			figures, err := runTrial(ctx, s, sender, o.scale)
			if err != nil {
				return fmt.Errorf("%s, %s, run %d: %w", s.name, sender.Name, run, err)
			}
			fmt.Fprintf(os.Stderr, "  run %d, %s: %s %s\n", run, sender.Name, formatValue(figures[0].value), figures[0].name)
			results.add(sender.Name, figures)
		}
	}
	return results.print(os.Stdout)
}

func runTrial(ctx context.Context, s scenario, sender *rig.Sender, scale float64) (figures []figure, err error) {
	// No scenario measures more than three loads and their warm-ups.
	ctx, cancel := context.WithTimeout(ctx, 4*s.length+trialAllowance)
	defer cancel()
	err = rig.Run(ctx, sender, s.setup, func(r *rig.Rig) (err error) {
		figures, err = s.measure(ctx, trial{Rig: r, length: s.length, scale: scale})
		figures = append(figures, figure{name: "repeated deliveries, all runs", value: float64(r.Repeated()), summed: true})
		return err
	})
	return figures, err
}
