package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

// Not parallel: it measures a delay, which other tests' load would add to.
func TestHangingEndpointsWithABacklogDoNotDelayAHealthyOne(t *testing.T) {
	const hangingEndpoints, backlog = 50, 5000
	// No request times out, so whatever a hanging endpoint holds, it keeps.
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "5m"})
	api, healthy := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(healthy.URL, harness.Object{"enabled_events": []string{"invoice.paid"}})
	hanging := make([]*harness.Receiver, hangingEndpoints)
	for i := range hanging {
		hanging[i] = cluster.NewReceiver(harness.Hang)
		api.CreateEndpoint(hanging[i].URL, harness.Object{"enabled_events": []string{"import.row"}})
	}
	api.PublishMany("import.row", backlog)
	for _, receiver := range hanging {
		receiver.Wait(1)
	}

	event := api.Publish("invoice.paid", `{}`)
	accepted := time.Now()

	assert.Less(t, healthy.WaitForEvent(event.ID).At.Sub(accepted), time.Second)
	for _, receiver := range hanging {
		assert.LessOrEqual(t, receiver.PeakConnections(), 8, "an endpoint earns more only by succeeding")
	}
}
