package chaos

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

var (
	deliveries = flag.Int("deliveries", 10_000, "the least number of deliveries to publish")
	faults     = flag.Int("faults", 6, "how many faults to inject")
	period     = flag.Duration("period", 3*time.Second, "the time from one fault to the next")
	seed       = flag.Uint64("seed", 1, "decides the faults' order, victims and timing")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func TestNothingIsLostUnderFaults(t *testing.T) {
	r := startRun(t, 3)
	began := time.Now()
	var injected map[string]int
	r.publishDuring(*deliveries, time.Duration(*faults+1)**period, func() { injected = r.injectFaults(*seed, *faults, *period) })
	v := check(r.gather())

	t.Log(report(v, injected, time.Since(began)))
	requireNothingBroken(t, v)
	assert.GreaterOrEqual(t, v.owed, *deliveries)
}

func TestNothingIsRepeatedWithoutFaults(t *testing.T) {
	r := startRun(t, 3)
	r.publishDuring(5000, 3*time.Second, func() {})
	v := check(r.gather())

	requireNothingBroken(t, v)
	assert.Zero(t, v.repeats)
	assert.Positive(t, v.retried)
}

func requireNothingBroken(t *testing.T, v *verdict) {
	t.Helper()
	for rule, cases := range v.broken {
		t.Errorf("%s: %d times, such as %v", rule, len(cases), cases[:min(len(cases), 5)])
	}
}

// report is a Markdown table.
func report(v *verdict, injected map[string]int, took time.Duration) string {
	var table strings.Builder
	row := func(name string, value any) { fmt.Fprintf(&table, "| %s | %v |\n", name, value) }
	table.WriteString("\n| Figure | Value |\n|---|---|\n")
	row("Seed", *seed)
	row("Time, checks included", took.Round(time.Second))
	row("Faults", *faults)
	for _, name := range slices.Sorted(maps.Keys(injected)) {
		row("… "+name, injected[name])
	}
	row("Events accepted", v.accepted)
	row("Events rolled back", v.rolledBack)
	row("Events with no answer", fmt.Sprintf("%d, of which %d were logged", v.unanswered, v.unansweredLogged))
	row("Deliveries owed", v.owed)
	row("… acknowledged", v.delivered)
	row("… refused by the receiver and dead-lettered", v.deadLettered)
	row("… lost", v.owed-v.delivered-v.deadLettered)
	row("Requests that receivers failed on purpose", v.retried)
	row("Repeats", fmt.Sprintf("%d (%.2f%%)", v.repeats, 100*float64(v.repeats)/float64(v.owed)))
	row("Rules broken", len(v.broken))
	return table.String()
}
