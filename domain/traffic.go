package domain

import (
	"slices"
	"time"
)

// latencyBounds are the upper ends of a Traffic's bins. They are stored by index, so a change needs a rebuild.
var latencyBounds = [...]time.Duration{
	2 * time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond,
	5 * time.Second, 10 * time.Second,
}

// LatencyBins counts one more than the bounds, for all that took longer.
const LatencyBins = len(latencyBounds) + 1

// Traffic counts the attempts of a stretch of time.
type Traffic struct {
	Succeeded, Failed int
	Latency           [LatencyBins]int
}

// Count adds one attempt.
func (t *Traffic) Count(a *Attempt) {
	if a.Failure == nil {
		t.Succeeded++
	} else {
		t.Failed++
	}
	bin, _ := slices.BinarySearch(latencyBounds[:], a.Duration.Truncate(time.Microsecond)) // as the log keeps it
	t.Latency[bin]++
}

// Add adds another stretch.
func (t *Traffic) Add(other Traffic) {
	t.Succeeded, t.Failed = t.Succeeded+other.Succeeded, t.Failed+other.Failed
	for bin, count := range other.Latency {
		t.Latency[bin] += count
	}
}

// Attempts is how many there were.
func (t Traffic) Attempts() int { return t.Succeeded + t.Failed }

// Quantile estimates a latency by its place within its bin. It is at most the last bound, and zero without attempts.
func (t Traffic) Quantile(q float64) time.Duration {
	rank, lower := q*float64(t.Attempts()), time.Duration(0)
	for bin, upper := range latencyBounds {
		count := float64(t.Latency[bin])
		if rank <= count {
			return lower + time.Duration(float64(upper-lower)*rank/max(count, 1))
		}
		rank, lower = rank-count, upper
	}
	return lower
}
