package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func triggersOf(delivery harness.Delivery) (triggers []string) {
	for _, attempt := range delivery.Attempts {
		triggers = append(triggers, attempt.Trigger)
	}
	return triggers
}

func TestDeadLettersAndResending(t *testing.T) {
	t.Parallel()
	run := inOrgsOf(t, harness.Start(t, harness.Env{"HOOKLOG_RETRY_WINDOW": "5s", "HOOKLOG_RETRY_MAX_INTERVAL": "2s"}))

	run("a redelivery has a fresh window, and only a failed delivery gets one", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver(harness.Status(500))
		endpoint, other := api.CreateEndpoint(receiver.URL), api.CreateEndpoint(cluster.NewReceiver(harness.Status(422)).URL)
		event := api.Publish("invoice.paid", `{}`)
		dead := api.WaitForOutcome(event, endpoint)
		assert.Equal(t, "retries_exhausted", dead.FailureReason)
		assert.Equal(t, "client_error", api.WaitForOutcome(event, other).FailureReason)
		assert.Len(t, api.Deliveries("endpoint="+endpoint.ID, "status=failed"), 1)

		release := make(chan struct{})
		receiver.Script(harness.Status(500), harness.HoldUntil(release))
		key := api.IssueKey(cluster.Org, "test", "admin")
		redeliver := func() *harness.Response {
			return api.WithKey(key.Key).Post("/v1/webhook_deliveries/"+dead.ID+"/redeliver", nil)
		}
		assert.Equal(t, "pending", harness.Decode[harness.Delivery](redeliver().Expect(http.StatusAccepted)).Status)
		assert.Equal(t, "not_failed", redeliver().ExpectProblem(http.StatusConflict).Code)
		close(release)

		delivery := api.WaitForOutcome(event, endpoint)
		assert.Equal(t, "succeeded", delivery.Status)
		assert.Equal(t, []string{"redelivery", "retry"}, triggersOf(delivery)[dead.AttemptCount:])
		assert.Equal(t, "not_failed", redeliver().ExpectProblem(http.StatusConflict).Code)
		require.Len(t, actorsOf(api, "webhook_delivery.redelivered"), 1)
		assert.Contains(t, actorsOf(api, "webhook_delivery.redelivered")[0], key.ID)
	})

	run("skipping the head of an ordered endpoint lets the next go", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"ordered": true, "status": "paused"})
		events := api.PublishMany("invoice.paid", 2)
		skip := "/v1/webhook_deliveries/" + api.Deliveries("event=" + events[0].ID)[0].ID + "/skip"

		assert.Equal(t, "skipped", harness.Decode[harness.Delivery](api.Post(skip, nil).Expect(http.StatusOK)).FailureReason)
		switchTo(api, endpoint, "enabled")

		api.WaitUntilSettled()
		assert.Equal(t, []string{events[1].ID}, receiver.EventIDs())
		assert.Equal(t, "not_pending", api.Post(skip, nil).ExpectProblem(http.StatusConflict).Code)
		assert.Len(t, actorsOf(api, "webhook_delivery.skipped"), 1)
	})

	run("three endpoints retry alone, and resends reach only the one named", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		var receivers [3]*harness.Receiver
		var endpoints [3]harness.Endpoint
		for i := range receivers {
			receivers[i] = cluster.NewReceiver(harness.Status(500), harness.OK)
			endpoints[i] = api.CreateEndpoint(receivers[i].URL)
		}
		requests := func() []int {
			api.WaitUntilSettled()
			return []int{len(receivers[0].Requests()), len(receivers[1].Requests()), len(receivers[2].Requests())}
		}
		event := api.Publish("invoice.paid", `{}`)
		assert.Equal(t, []int{2, 2, 2}, requests())

		for resends := 1; resends <= 2; resends++ {
			api.Post("/v1/events/"+event.ID+"/replay", harness.Object{"endpoint": endpoints[1].ID}).Expect(http.StatusAccepted)
			assert.Equal(t, []int{2, 2 + resends, 2}, requests())
		}
		last := receivers[1].Requests()[3]
		assert.Equal(t, "4", last.Header.Get("Hooklog-Attempt"))
		assert.Equal(t, receivers[1].Requests()[0].Header.Get("Hooklog-Delivery-Id"), last.Header.Get("Hooklog-Delivery-Id"))

		switchTo(api, endpoints[2], "disabled")
		api.Replay(event.ID)
		assert.Equal(t, []int{3, 5, 2}, requests())
		assert.Len(t, actorsOf(api, "event.replayed"), 3)
	})

	run("an endpoint that is disabled or does not subscribe is refused", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		url := cluster.NewReceiver(harness.Status(400)).URL
		disabled, deaf := api.CreateEndpoint(url), api.CreateEndpoint(url, harness.Object{"enabled_events": []string{"user.*"}})
		event := api.Publish("invoice.paid", `{}`)
		dead := api.WaitForOutcome(event, disabled)
		switchTo(api, disabled, "disabled")

		refusal := func(path string, body any) string {
			return api.Post(path, body).ExpectProblem(http.StatusConflict).Code
		}
		assert.Equal(t, "endpoint_disabled", refusal("/v1/webhook_deliveries/"+dead.ID+"/redeliver", nil))
		assert.Equal(t, "endpoint_disabled", refusal("/v1/events/"+event.ID+"/replay", harness.Object{"endpoint": disabled.ID}))
		assert.Equal(t, "not_subscribed", refusal("/v1/events/"+event.ID+"/replay", harness.Object{"endpoint": deaf.ID}))
		assert.Empty(t, actorsOf(api, "webhook_delivery.redelivered"))
	})
}
