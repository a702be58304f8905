package rig

import (
	"math"
	"slices"
	"time"
)

// Result is what one load did. A figure of deliveries is NaN if the load had none.
type Result struct {
	Events int
	CPU    CPU // from the first publish to the last arrival

	start      time.Time
	publishing time.Duration
	arrivals   []arrival // oldest first
}

// Deliveries counts the pairs that arrived, each once.
func (r Result) Deliveries() int { return len(r.arrivals) }

// PublishRate is the events accepted a second.
func (r Result) PublishRate() float64 { return float64(r.Events) / r.publishing.Seconds() }

// DeliveryRate is the deliveries a second from the first publish to the last arrival.
func (r Result) DeliveryRate() float64 {
	if len(r.arrivals) == 0 {
		return math.NaN()
	}
	last := r.arrivals[len(r.arrivals)-1]
	return float64(len(r.arrivals)) / last.at.Sub(r.start).Seconds()
}

// DeliveryRateBetween is the deliveries a second between two times after the first publish.
func (r Result) DeliveryRateBetween(from, to time.Duration) float64 {
	count := 0
	for _, a := range r.arrivals {
		if elapsed := a.at.Sub(r.start); from <= elapsed && elapsed < to {
			count++
		}
	}
	return float64(count) / (to - from).Seconds()
}

// LatencyMS is a quantile of LatenciesMS.
func (r Result) LatencyMS(quantile float64) float64 { return Quantile(r.LatenciesMS(), quantile) }

// LatenciesMS is the milliseconds from the start of each publish to each arrival.
func (r Result) LatenciesMS() []float64 {
	latencies := make([]float64, len(r.arrivals))
	for i, a := range r.arrivals {
		latencies[i] = a.latency.Seconds() * 1000
	}
	return latencies
}

// Quantile interpolates between the two nearest values, and is NaN if there are none.
func Quantile(values []float64, quantile float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	rank := quantile * float64(len(sorted)-1)
	below, above := sorted[int(rank)], sorted[int(math.Ceil(rank))]
	return below + (above-below)*(rank-math.Floor(rank))
}
