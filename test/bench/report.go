package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hooklog/hooklog/test/bench/rig"
)

// figure is one number from one trial. NaN means that this machine cannot tell.
type figure struct {
	name   string
	value  float64
	summed bool // over the runs, for a count of faults that a median would hide
}

// report gathers a scenario's figures into a table: a row for each figure, a column for each sender.
type report struct {
	senders []string
	rows    []row
}

type row struct {
	name   string
	summed bool
	values map[string][]float64 // by sender, one for each run
}

func (r *report) add(sender string, figures []figure) {
	if !slices.Contains(r.senders, sender) {
		r.senders = append(r.senders, sender)
	}
	for _, f := range figures {
		i := slices.IndexFunc(r.rows, func(existing row) bool { return existing.name == f.name })
		if i < 0 {
			i, r.rows = len(r.rows), append(r.rows, row{f.name, f.summed, map[string][]float64{}})
		}
		r.rows[i].values[sender] = append(r.rows[i].values[sender], f.value)
	}
}

func (r *report) print(w io.Writer) error {
	var references []string
	if slices.Contains(r.senders, rig.Hooklog) {
		references = slices.DeleteFunc(slices.Clone(r.senders), func(name string) bool { return name == rig.Hooklog })
	}

	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\t%s", strings.Join(r.senders, "\t"))
	for _, name := range references {
		fmt.Fprintf(table, "\t%s/%s", rig.Hooklog, name)
	}
	for _, row := range r.rows {
		fmt.Fprintf(table, "\n%s", row.name)
		for _, name := range r.senders {
			fmt.Fprintf(table, "\t%s", formatValue(row.value(name)))
		}
		for _, name := range references {
			fmt.Fprintf(table, "\t%s", formatValue(row.value(rig.Hooklog)/row.value(name)))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (r row) value(sender string) float64 {
	if !r.summed {
		return rig.Quantile(r.values[sender], 0.5)
	}
	sum := 0.0
	for _, value := range r.values[sender] {
		sum += value
	}
	return sum
}

func formatValue(value float64) string {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		return "-"
	case math.Abs(value) >= 100 || value == math.Trunc(value):
		return fmt.Sprintf("%.0f", value)
	default:
		return fmt.Sprintf("%.2f", value)
	}
}
