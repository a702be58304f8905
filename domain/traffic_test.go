package domain

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAQuantileFallsInTheBinOfTheAttemptAtItsRank(t *testing.T) {
	var traffic Traffic
	assert.Zero(t, traffic.Quantile(0.5))

	for duration, count := range map[time.Duration]int{30 * time.Millisecond: 90, 700 * time.Millisecond: 9, time.Minute: 1} {
		for range count {
			traffic.Count(&Attempt{Duration: duration})
		}
	}

	assert.InDelta(t, 0.0375, traffic.Quantile(0.5).Seconds(), 0.0125)
	assert.InDelta(t, 0.75, traffic.Quantile(0.95).Seconds(), 0.25)
	assert.Equal(t, 10*time.Second, traffic.Quantile(1))
}
