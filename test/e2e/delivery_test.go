package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestAPublishedEventArrivesAndIsRecorded(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Body(http.StatusOK, "thanks"))
	endpoint := api.CreateEndpoint(receiver.URL)

	event := api.Publish("invoice.paid", `{"id":"in_1"}`)

	delivery := api.WaitForOutcome(event, endpoint)
	assert.Regexp(t, `^whdel_`, delivery.ID)
	assert.Equal(t, event.ID, delivery.Event)
	assert.Equal(t, endpoint.ID, delivery.Endpoint)
	assert.Equal(t, "succeeded", delivery.Status)
	assert.Equal(t, 1, delivery.AttemptCount)
	assert.Zero(t, delivery.NextAttemptAt)

	require.Len(t, delivery.Attempts, 1)
	attempt := delivery.Attempts[0]
	assert.WithinDuration(t, time.Now(), attempt.At, time.Minute)
	assert.Equal(t, receiver.URL, attempt.URL)
	assert.Equal(t, "first", attempt.Trigger)
	assert.Equal(t, "succeeded", attempt.Status)
	assert.Equal(t, http.StatusOK, attempt.ResponseStatus)
	assert.Equal(t, "thanks", attempt.ResponseBody)
	assert.Empty(t, attempt.Error)

	require.Len(t, receiver.Requests(), 1)
	request := receiver.Requests()[0]
	assert.Equal(t, http.MethodPost, request.Method)
	assert.Equal(t, event.JSON, string(request.Body))
	assert.Contains(t, request.Header.Get("Content-Type"), "application/json")
	assert.Equal(t, event.ID, request.Header.Get("webhook-id"))
	assert.Equal(t, event.ID, request.Header.Get("Hooklog-Event-Id"))
	assert.Equal(t, "invoice.paid", request.Header.Get("Hooklog-Event"))
	assert.Equal(t, delivery.ID, request.Header.Get("Hooklog-Delivery-Id"))
	assert.Equal(t, "1", request.Header.Get("Hooklog-Attempt"))
}

func TestTheSecretAsReturnedVerifiesInStripesAndStandardWebhooksLibraries(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)
	neighbour := api.CreateEndpoint(cluster.NewReceiver().URL)

	api.Publish("invoice.paid", `{"note":"déjà vu"}`)

	request := receiver.Wait(1)[0]
	assert.Regexp(t, `^whsec_`, endpoint.Secret)
	assert.NoError(t, request.VerifyStripe(endpoint.Secret))
	assert.NoError(t, request.VerifyStandard(endpoint.Secret))
	assert.Error(t, request.VerifyStripe(neighbour.Secret))
	assert.Error(t, request.VerifyStandard(neighbour.Secret))
}

func TestARetryHasTheSameIDAndBodyAndIsSignedAfresh(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api := cluster.API()
	// Timestamps count whole seconds, so the retry must be a second later.
	receiver := cluster.NewReceiver(harness.Header(http.StatusServiceUnavailable, "Retry-After", "1"), harness.OK)
	endpoint := api.CreateEndpoint(receiver.URL)

	event := api.Publish("invoice.paid", `{"id":"in_1"}`)

	requests := receiver.Wait(2)
	first, retry := requests[0], requests[1]
	assert.Equal(t, event.ID, retry.EventID())
	assert.Equal(t, string(first.Body), string(retry.Body))
	assert.Equal(t, first.Header.Get("Hooklog-Delivery-Id"), retry.Header.Get("Hooklog-Delivery-Id"))
	assert.Equal(t, "2", retry.Header.Get("Hooklog-Attempt"))
	assert.Greater(t, signedAt(t, retry), signedAt(t, first))
	assert.NoError(t, retry.Verify(endpoint.Secret))
}

func TestAReplaySendsAnAcknowledgedEventAgainUnderTheSameDelivery(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)
	event := api.Publish("invoice.paid", `{}`)
	api.WaitForOutcome(event, endpoint)

	api.Replay(event.ID)

	delivery := api.WaitForAttempts(event, endpoint, 2)
	assert.Equal(t, "replay", delivery.Attempts[1].Trigger)
	replay := receiver.Wait(2)[1]
	assert.Equal(t, delivery.ID, replay.Header.Get("Hooklog-Delivery-Id"))
	assert.Equal(t, "2", replay.Header.Get("Hooklog-Attempt"))
	assert.NoError(t, replay.Verify(endpoint.Secret))
}

func TestAnEndpointGetsOnlyLaterEventsOfItsOrgModeAndTypes(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api := cluster.API()
	everything, invoices, exact := cluster.NewReceiver(), cluster.NewReceiver(), cluster.NewReceiver()
	api.Publish("invoice.paid", `{"too":"early"}`)
	api.CreateEndpoint(everything.URL)
	api.CreateEndpoint(invoices.URL, harness.Object{"enabled_events": []string{"invoice.*"}})
	api.CreateEndpoint(exact.URL, harness.Object{"enabled_events": []string{"invoice.paid"}})

	otherOrg, otherMode := api.In("globex", "test"), api.In(cluster.Org, "live")
	otherOrg.Publish("invoice.paid", `{}`)
	otherMode.Publish("invoice.paid", `{}`)
	paid := api.Publish("invoice.paid", `{}`).ID
	voided := api.Publish("invoice.voided", `{}`).ID
	lookalike := api.Publish("invoices.exported", `{}`).ID

	api.WaitUntilSettled()
	assert.ElementsMatch(t, []string{paid, voided, lookalike}, everything.EventIDs())
	assert.ElementsMatch(t, []string{paid, voided}, invoices.EventIDs())
	assert.ElementsMatch(t, []string{paid}, exact.EventIDs())
	assert.Empty(t, otherOrg.Deliveries())
	assert.Empty(t, otherMode.Deliveries())
}

func TestALiveEndpointNeedsHTTPS(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	live, receiver := cluster.API().In(cluster.Org, "live"), cluster.NewTLSReceiver()

	refused := live.Post("/v1/webhook_endpoints", harness.Object{"url": cluster.NewReceiver().URL})
	assert.Equal(t, "url", refused.ExpectProblem(http.StatusUnprocessableEntity).Param)

	live.CreateEndpoint(receiver.URL)
	live.Publish("invoice.paid", `{}`)
	assert.True(t, receiver.Wait(1)[0].Event(t).Livemode)
}

// signedAt returns a request's timestamp, on which both signatures must agree.
func signedAt(t *testing.T, request harness.Request) int {
	t.Helper()
	timestamp := request.Header.Get("webhook-timestamp")
	stripeTimestamp, _, _ := strings.Cut(request.Header.Get("Hooklog-Signature"), ",")
	assert.Equal(t, "t="+timestamp, stripeTimestamp)
	seconds, err := strconv.Atoi(timestamp)
	require.NoError(t, err)
	return seconds
}
