package dashboard

import (
	"fmt"
	"math"
	"time"

	"github.com/hooklog/hooklog/projections"
)

// chart is a row of columns, each with a second bar on top of its first. Heights are percentages.
type chart struct {
	Label   string
	Kind    string
	Empty   bool
	Columns []column
	Scale   []string // from the top down
	Times   []string
}

type column struct {
	Lower, Upper float64
	Note         string
}

// Top is the height of both bars.
func (c column) Top() float64 { return c.Lower + c.Upper }

func attemptsChart(periods []projections.Period, over span) chart {
	return newChart(chart{Kind: "attempts", Label: "Succeeded and failed attempts over the last " + over.Label}, periods, over,
		func(p projections.Period) column {
			return column{float64(p.Succeeded), float64(p.Failed), fmt.Sprintf("%s succeeded, %s failed", count(p.Succeeded), count(p.Failed))}
		},
		func(value float64) string { return count(int(value)) })
}

func latencyChart(periods []projections.Period, over span) chart {
	return newChart(chart{Kind: "latency", Label: "Median and 95th percentile response time over the last " + over.Label}, periods, over,
		func(p projections.Period) column {
			if p.Attempts() == 0 {
				return column{Note: "no attempts"}
			}
			median, slow := p.Quantile(0.5), p.Quantile(0.95)
			return column{1000 * median.Seconds(), 1000 * (slow - median).Seconds(), fmt.Sprintf("median %s, 95th percentile %s", latency(median), latency(slow))}
		},
		func(ms float64) string { return latency(time.Duration(ms) * time.Millisecond) })
}

func newChart(c chart, periods []projections.Period, over span, measure func(projections.Period) column, spell func(float64) string) chart {
	const timeLabels = 4
	highest := 0.0
	for i, period := range periods {
		measured := measure(period)
		measured.Note = period.Start.Format("Jan 2, 15:04:05 UTC: ") + measured.Note
		c.Columns, highest = append(c.Columns, measured), max(highest, measured.Top())
		if i%(len(periods)/timeLabels) == 0 {
			c.Times = append(c.Times, period.Start.Format(over.layout))
		}
	}
	top := roundUp(highest)
	if c.Empty = highest == 0; !c.Empty {
		c.Scale = []string{spell(top), spell(top / 2), "0"}
	}
	percentOfTop := func(value float64) float64 { return math.Ceil(200*value/top) / 2 } // so that one failure among many still shows
	for i, measured := range c.Columns {
		c.Columns[i].Lower, c.Columns[i].Upper = percentOfTop(measured.Lower), percentOfTop(measured.Upper)
	}
	return c
}

// roundUp gives an axis a round top whose half is whole.
func roundUp(value float64) float64 {
	unit := 2 * math.Pow(10, max(math.Floor(math.Log10(value/2)), 0))
	return max(math.Ceil(value/unit), 1) * unit
}
