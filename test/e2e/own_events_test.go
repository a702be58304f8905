package e2e

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func typesSentTo(receiver *harness.Receiver) (types []string) {
	for _, request := range receiver.Requests() {
		types = append(types, request.Header.Get("Hooklog-Event"))
	}
	return types
}

func TestOwnEventsReachThoseWhoNameThemAndTheOperator(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "2"})
	api, operator := cluster.API(), cluster.API().In("_operator", "test")
	own := harness.Object{"enabled_events": []string{"webhook_endpoint.*", "webhook_delivery.failed"}}
	watcher, wildcard, operators := cluster.NewReceiver(harness.Status(400)), cluster.NewReceiver(), cluster.NewReceiver()
	troubled := cluster.NewReceiver(harness.Status(503), harness.Status(503), harness.OK, harness.Status(http.StatusGone))
	api.CreateEndpoint(watcher.URL, own)
	api.CreateEndpoint(wildcard.URL)
	operator.CreateEndpoint(operators.URL, own)
	endpoint := api.CreateEndpoint(troubled.URL, harness.Object{"enabled_events": []string{"*", "webhook_endpoint.*", "webhook_delivery.*"}})

	api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
	awaitCircuit(t, api, endpoint, "closed")
	event := api.Publish("invoice.paid", `{}`)
	since := awaitDisabled(t, api, endpoint).FailingSince
	switchTo(api, endpoint, "enabled")
	api.WaitUntilSettled()
	operator.WaitUntilSettled()

	health := []string{"webhook_endpoint.circuit_opened", "webhook_endpoint.circuit_closed", "webhook_endpoint.disabled", "webhook_endpoint.enabled"}
	assert.ElementsMatch(t, health, typesSentTo(operators))
	assert.ElementsMatch(t, append(health, "webhook_delivery.failed"), typesSentTo(watcher))
	assert.Equal(t, []string{"invoice.paid", "invoice.paid"}, typesSentTo(wildcard))
	assert.Len(t, troubled.Requests(), 4, "nothing about itself")

	disabled := ownReports(t, api, "webhook_endpoint.disabled")
	assert.Equal(t, []harness.Object{{
		"id": endpoint.ID, "object": "webhook_endpoint", "event": "webhook_endpoint.disabled", "org": "acme", "livemode": false,
		"url": troubled.URL, "status": "disabled", "disabled_reason": "gone", "failing_since": since.Format("2006-01-02T15:04:05.000000Z"),
		"last_response_status": 410.0, "last_error": nil, "text": "Webhook endpoint " + endpoint.ID + " of acme was disabled.",
	}}, disabled)
	assert.Equal(t, disabled, ownReports(t, operator, "webhook_endpoint.disabled"))
	assert.Equal(t, []harness.Object{{
		"id": api.WaitForOutcome(event, endpoint).ID, "object": "webhook_delivery", "event": event.ID, "event_type": "invoice.paid",
		"endpoint": endpoint.ID, "failure_reason": "client_error", "attempt_count": 1.0, "last_response_status": 410.0, "last_error": nil,
	}}, ownReports(t, api, "webhook_delivery.failed"), "the watcher's refusals raise none")
	for i, event := range api.Events() {
		assert.Equal(t, i+1, event.Sequence)
	}
	api.Post("/v1/events", harness.EventBody("webhook_endpoint.disabled", `{}`)).ExpectProblem(http.StatusUnprocessableEntity)
}

func TestTheAlertURLKeepsOneManagedEndpointInStep(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api := cluster.API().In("acme", "live")
	setAlerts := func(url string) *harness.Response {
		return api.Do(http.MethodPut, "/v1/orgs/acme", harness.Object{"alert_webhook_url": url})
	}
	first, second := cluster.NewTLSReceiver(harness.Status(503), harness.OK), cluster.NewTLSReceiver()
	assert.Equal(t, "alert_webhook_url", setAlerts(cluster.NewReceiver().URL).ExpectProblem(422).Param, "it must be HTTPS")
	setAlerts(first.URL).Expect(http.StatusOK)
	assert.Contains(t, string(setAlerts(first.URL).Expect(http.StatusOK).Body), first.URL)
	require.Len(t, api.Endpoints(), 1)
	managed := api.Endpoints()[0]
	path := "/v1/webhook_endpoints/" + managed.ID
	assert.Contains(t, string(api.Get(path).Body), `"managed_by":"alert_webhook_url"`)
	assert.Equal(t, "managed_endpoint", api.Do(http.MethodDelete, path, nil).ExpectProblem(http.StatusConflict).Code)
	api.Do(http.MethodPatch, path, harness.Object{"url": second.URL}).ExpectProblem(http.StatusConflict)
	secret := harness.Decode[harness.Endpoint](api.Post(path+"/roll_secret", nil).Expect(http.StatusOK)).Secret

	endpoint := api.CreateEndpoint(cluster.NewTLSReceiver(harness.Status(http.StatusGone)).URL)
	api.Publish("invoice.paid", `{}`)
	retry := first.Wait(2)[1]
	var body harness.Object
	require.NoError(t, json.Unmarshal(retry.Body, &body))
	assert.Equal(t, ownReports(t, api, "webhook_endpoint.disabled")[0], body, "the bare data")
	assert.NoError(t, retry.Verify(secret))

	api.WaitUntilSettled()
	api.Do(http.MethodPatch, path, harness.Object{"status": "disabled", "headers": harness.Object{"X-Token": "for the first"}}).Expect(http.StatusOK)
	setAlerts(second.URL).Expect(http.StatusOK)
	switchTo(api, endpoint, "enabled")
	assert.Empty(t, second.Wait(1)[0].Header.Get("X-Token"))
	assert.NoError(t, second.Requests()[0].Verify(secret))

	assert.Contains(t, string(setAlerts("").Expect(http.StatusOK).Body), `"alert_webhook_url":null`)
	api.Get(path).ExpectProblem(http.StatusNotFound)
	assert.Equal(t, []string{"webhook_endpoint.enabled"}, typesSentTo(second))
}
