package dispatch

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/domain"
)

func TestAnOrgsCostlyFiltersGetAFifthOfTheTimeAndOthersDoNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns filterTurns
		var spent time.Duration
		var greedy sync.WaitGroup
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		for range 200 {
			greedy.Go(func() {
				_ = turns.run(ctx, domain.Scope{Org: "greedy"}, func() {
					time.Sleep(100 * time.Millisecond)
					spent += 100 * time.Millisecond
				})
			})
		}
		synctest.Wait()

		began := time.Now()
		for range 1000 {
			assert.NoError(t, turns.run(ctx, domain.Scope{Org: "fair"}, func() { time.Sleep(freeFilterTime) }))
		}
		assert.Equal(t, 1000*freeFilterTime, time.Since(began))

		greedy.Wait()
		assert.InDelta(t, 2, spent.Seconds(), 0.15)
	})
}
