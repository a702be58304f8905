package e2e

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

var inOrder = harness.Object{"ordered": true}

func TestOrderIsKeptThroughRetriesAStopAndACrash(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes := startSharingPair(t, cluster)
	api := nodes[0].API()

	// Enough endpoints that each node surely owns some. Each fails every seventh request, and all fail at the barrier.
	var barrier atomic.Int64
	barrier.Store(15)
	receivers, gauges := make([]*harness.Receiver, 8), make([]overlapGauge, 8)
	for i := range receivers {
		var requests, acknowledged atomic.Int64
		receivers[i] = cluster.NewReceiver(gauges[i].around(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1)%7 == 0 {
				w.WriteHeader(http.StatusInternalServerError)
			} else if acknowledged.Load() >= barrier.Load() {
				w.Header().Set("Retry-After", "1")
				w.WriteHeader(http.StatusServiceUnavailable)
			} else {
				acknowledged.Add(1)
			}
		}))
		api.CreateEndpoint(receivers[i].URL, inOrder)
	}
	var events []harness.Event
	for i := range 10 {
		events = append(events, nodes[i%2].API().PublishMany("invoice.paid", 5)...)
	}
	awaitEvent := func(n int) {
		for _, receiver := range receivers {
			receiver.WaitForEvent(events[n].ID)
		}
	}

	awaitEvent(15)
	barrier.Store(30)
	nodes[1].Stop()
	awaitEvent(30)
	for i := range gauges {
		assert.EqualValues(t, 1, gauges[i].peak.Load())
	}
	barrier.Store(1000)
	awaitEvent(32)
	nodes[0].Kill()
	nodes[1].Restart()

	nodes[1].API().WaitUntilSettled()
	for _, receiver := range receivers {
		assert.Equal(t, harness.IDs(events), slices.Compact(receiver.EventIDs()))
	}
	assert.Empty(t, nodes[1].API().Deliveries("status=failed"))
}

func TestWhatLetsAnOrderedLineMove(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t, noRetries)
	nodes := startSharingPair(t, cluster)

	t.Run("a dead letter, whose redelivery then goes first", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(400), harness.OK, harness.Status(500), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL, inOrder)
		events := api.PublishMany("invoice.paid", 4)
		api.WaitForAttempts(events[2], endpoint, 1)

		api.Post("/v1/webhook_deliveries/"+api.WaitForOutcome(events[0], endpoint).ID+"/redeliver", nil).Expect(http.StatusAccepted)

		assert.Equal(t, "succeeded", api.WaitForOutcome(events[0], endpoint).Status)
		ids := harness.IDs(events)
		assert.Equal(t, []string{ids[0], ids[1], ids[2], ids[0]}, receiver.EventIDs())
	})

	t.Run("a skip, on either node", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(500), harness.Status(500), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL, inOrder)
		events := api.PublishMany("invoice.paid", 4)

		for i, node := range nodes {
			api.WaitForAttempts(events[i], endpoint, 1)
			require.Len(t, receiver.Requests(), i+1)
			holder := harness.GetPage[harness.Delivery](api, "/v1/webhook_deliveries?status=pending&order=asc&limit=1&endpoint="+endpoint.ID).Data[0]
			require.Equal(t, events[i].ID, holder.Event)

			response := node.API().In(cluster.Org, "test").Post("/v1/webhook_deliveries/"+holder.ID+"/skip", nil)
			assert.Equal(t, "skipped", harness.Decode[harness.Delivery](response).FailureReason)
		}
		api.WaitUntilSettled()
		assert.Equal(t, harness.IDs(events), receiver.EventIDs())
	})

	t.Run("turning order off; turning it on again holds the line again", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(500), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL, inOrder)
		events := api.PublishMany("invoice.paid", 2)
		api.WaitForAttempts(events[0], endpoint, 1)

		setControls(api, endpoint, harness.Object{"ordered": false}).Expect(http.StatusOK)
		api.WaitForOutcome(events[1], endpoint)
		setControls(api, endpoint, inOrder).Expect(http.StatusOK)
		last := api.Publish("invoice.paid", `{}`)
		api.Replay(events[0].ID)

		api.WaitUntilSettled()
		assert.Equal(t, []string{events[0].ID, events[1].ID, events[0].ID, last.ID}, receiver.EventIDs())
	})
}
