package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTheBreaker(t *testing.T) {
	t.Parallel()
	// No retry comes by itself within a test, so any that is seen was made due.
	run := inOrgsOf(t, startApart(t, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "3", "HOOKLOG_RETRY_INITIAL": "1h"}))

	run("it probes with growing waits, and the backlog then ramps up", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver(harness.Status(503))
		endpoint := api.CreateEndpoint(receiver.URL)
		events := api.PublishMany("invoice.paid", 3)
		awaitCircuit(t, api, endpoint, "open")
		mended := &crowd{delay: 50 * time.Millisecond}
		receiver.Script(harness.Status(503), mended.reply)

		events = append(events, api.PublishMany("invoice.paid", 200)...)
		api.WaitUntilSettled()

		requests := receiver.Requests()
		assert.GreaterOrEqual(t, requests[3].At.Sub(requests[2].At), 850*time.Millisecond)
		assert.GreaterOrEqual(t, requests[4].At.Sub(requests[3].At), 1700*time.Millisecond)
		sameEvents(t, events, receiver.EventIDs()[4:]) // waiting cost no attempt
		for answered, size := range mended.seen()[:8] {
			assert.LessOrEqual(t, size, answered/2+1, "each success lets in one more")
		}
		assert.Greater(t, slices.Max(mended.seen()), 8)
		awaitCircuit(t, api, endpoint, "closed")
	})

	// poisoned is an endpoint whose circuit was opened by events that it always fails.
	poisoned := func(t *testing.T, cluster *harness.Cluster) (*harness.Receiver, harness.Endpoint, []harness.Event) {
		receiver := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Hooklog-Event") == "poison" {
				w.WriteHeader(http.StatusInternalServerError)
			}
		})
		endpoint := cluster.API().CreateEndpoint(receiver.URL)
		poison := cluster.API().PublishMany("poison", 3)
		awaitCircuit(t, cluster.API(), endpoint, "open")
		return receiver, endpoint, poison
	}

	run("an untried event probes before poisonous ones", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver, endpoint, _ := poisoned(t, cluster)
		switchTo(api, endpoint, "paused")
		startRangeReplay(api).awaitTotal(t, api, 3) // the poison is due, and older
		before := len(receiver.Requests())
		good := api.Publish("invoice.paid", `{}`)

		switchTo(api, endpoint, "enabled")

		assert.Equal(t, good.ID, receiver.Wait(before + 1)[before].EventID())
	})

	run("poisonous events do not open it again when closing makes them due", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		_, endpoint, poison := poisoned(t, cluster)

		api.Publish("invoice.paid", `{}`)
		for _, event := range poison {
			api.WaitForAttempts(event, endpoint, 2)
		}

		api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
		assert.Len(t, ownReports(t, api, "webhook_endpoint.circuit_opened"), 1)
	})

	run("an ordered endpoint is probed with its head", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		busy := harness.Header(503, "Retry-After", "1")
		receiver := cluster.NewReceiver(busy, busy, busy, busy, harness.OK)
		api.CreateEndpoint(receiver.URL, harness.Object{"ordered": true})

		ids := harness.IDs(api.PublishMany("invoice.paid", 5))
		api.WaitUntilSettled()

		assert.Equal(t, append(slices.Repeat(ids[:1], 4), ids...), receiver.EventIDs())
		assert.Len(t, ownReports(t, api, "webhook_endpoint.circuit_opened"), 1)
	})

	run("a test event closes it, and only a Retry-After still waits", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver(harness.Header(429, "Retry-After", "600"), harness.Status(503))
		endpoint := api.CreateEndpoint(receiver.URL)
		asked := api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoint, 1)
		events := api.PublishMany("invoice.paid", 2)
		awaitCircuit(t, api, endpoint, "open")
		test := "/v1/webhook_endpoints/" + endpoint.ID + "/test"
		api.Post(test, nil).Expect(http.StatusOK)
		require.Equal(t, "open", conditionOf(api, endpoint).Circuit, "after a test that failed")

		receiver.Script(harness.OK)
		api.Post(test, nil).Expect(http.StatusOK)

		assert.Equal(t, "closed", conditionOf(api, endpoint).Circuit)
		for _, event := range events {
			assert.Equal(t, "succeeded", api.WaitForOutcome(event, endpoint).Status)
		}
		assert.Equal(t, asked, api.Delivery(asked.ID))
		assert.Len(t, ownReports(t, api, "webhook_endpoint.circuit_closed"), 1)
	})

	run("client errors do not open it", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		api.CreateEndpoint(cluster.NewReceiver(harness.Status(400)).URL)
		api.PublishMany("invoice.paid", 30)
		api.WaitUntilSettled()
		assert.Empty(t, ownReports(t, api, "webhook_endpoint.circuit_opened"))
	})
}

func TestAnOpenCircuitOutlivesARestart(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "3", "HOOKLOG_RETRY_INITIAL": "1h"})
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(503))
	endpoint := api.CreateEndpoint(receiver.URL)
	api.PublishMany("invoice.paid", 50)
	awaitCircuit(t, api, endpoint, "open")

	cluster.Node().Stop()
	before := len(receiver.Requests())
	receiver.Script(harness.Status(503), harness.OK)
	cluster.Node().Restart()
	api.WaitUntilSettled()

	probes := receiver.Requests()[before:]
	assert.GreaterOrEqual(t, probes[1].At.Sub(probes[0].At), 850*time.Millisecond)
	awaitCircuit(t, api, endpoint, "closed")
}
