package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// disableAfter is long enough for a busy machine to start a node within a third of it.
const disableAfter = 9 * time.Second

var disablingSoon = harness.Env{"HOOKLOG_DISABLE_AFTER": disableAfter.String(), "HOOKLOG_RETRY_WINDOW": "2s"}

// rejecter is an endpoint that answers 400, so that each event is one failure at a time that the test picks.
type rejecter struct {
	harness.Endpoint
	api *harness.Client
}

func newRejecter(cluster *harness.Cluster) rejecter {
	return rejecter{cluster.API().CreateEndpoint(cluster.NewReceiver(harness.Status(400)).URL), cluster.API()}
}

func (r rejecter) failAfter(silence time.Duration) {
	time.Sleep(silence)
	r.api.WaitForOutcome(r.api.Publish("invoice.paid", `{}`), r.Endpoint)
}

// failToTheBrink leaves the endpoint one more third of the time from being disabled.
func (r rejecter) failToTheBrink() {
	r.failAfter(0)
	r.failAfter(disableAfter / 3)
	r.failAfter(disableAfter / 3)
}

// requireLeftEnabled pauses and resumes the endpoint, so that a decision on its way to the log is there by the end.
func (r rejecter) requireLeftEnabled(t *testing.T) {
	t.Helper()
	switchTo(r.api, r.Endpoint, "paused")
	require.Empty(t, ownReports(t, r.api, "webhook_endpoint.disabled"))
	switchTo(r.api, r.Endpoint, "enabled")
	require.Equal(t, "enabled", conditionOf(r.api, r.Endpoint).Status)
}

func TestWhatDisablesAnEndpoint(t *testing.T) {
	t.Parallel()
	run := inOrgsOf(t, harness.Start(t, disablingSoon))

	run("410 does, and fails the backlog without an event for each", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver(harness.Status(http.StatusGone))
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"max_concurrency": 1, "retry_client_errors": true})
		api.PublishMany("invoice.paid", 10)

		assert.Equal(t, "gone", awaitDisabled(t, api, endpoint).DisabledReason)
		api.Publish("invoice.paid", `{}`)

		assert.Len(t, api.Deliveries(), 10)
		assert.Len(t, api.Deliveries("status=failed"), 10)
		assert.Len(t, receiver.Requests(), 1)
		assert.Len(t, ownReports(t, api, "webhook_endpoint.disabled"), 1)
		assert.Len(t, ownReports(t, api, "webhook_delivery.failed"), 1)
		assert.Equal(t, []string{"system"}, actorsOf(api, "webhook_endpoint.disabled"))
	})

	run("one failure and a long silence do not", func(t *testing.T, cluster *harness.Cluster, _ *harness.Client) {
		endpoint := newRejecter(cluster)
		endpoint.failAfter(0)
		endpoint.failAfter(disableAfter)
		endpoint.requireLeftEnabled(t)
	})

	run("sustained failure does, and enabling resets the clock", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		endpoint := newRejecter(cluster)
		endpoint.failToTheBrink()
		endpoint.failAfter(disableAfter / 3)
		first := awaitDisabled(t, api, endpoint.Endpoint)

		switchTo(api, endpoint.Endpoint, "enabled")
		assert.Zero(t, conditionOf(api, endpoint.Endpoint).FailingSince)
		endpoint.failAfter(0)
		endpoint.failAfter(0)

		now := conditionOf(api, endpoint.Endpoint)
		assert.Equal(t, "enabled", now.Status)
		assert.GreaterOrEqual(t, now.FailingSince.Sub(first.FailingSince), disableAfter)
	})

	run("a pause does not, nor does it use up the retry window", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		endpoint := newRejecter(cluster)
		endpoint.failToTheBrink()
		flaky := api.CreateEndpoint(cluster.NewReceiver(harness.Status(500), harness.OK).URL, harness.Object{"status": "paused"})
		switchTo(api, endpoint.Endpoint, "paused")
		event := api.Publish("invoice.paid", `{}`)
		time.Sleep(disableAfter / 3)

		switchTo(api, flaky, "enabled")
		switchTo(api, endpoint.Endpoint, "enabled")

		api.WaitForOutcome(event, endpoint.Endpoint)
		assert.Equal(t, "succeeded", api.WaitForOutcome(event, flaky).Status)
		endpoint.requireLeftEnabled(t)
	})
}

func TestHooklogsOwnDowntimeDisablesNobodyAndExpiresNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, disablingSoon)
	api, endpoint := cluster.API(), newRejecter(cluster)
	endpoint.failToTheBrink()
	flaky := api.CreateEndpoint(cluster.NewReceiver(harness.Status(500), harness.OK).URL)

	cluster.Node().Stop()
	id := cluster.SQL().Emit("invoice.paid", `{}`)
	time.Sleep(disableAfter / 3)
	cluster.Node().Restart()

	event := api.WaitForEvent(id)
	api.WaitForOutcome(event, endpoint.Endpoint)
	assert.Equal(t, "succeeded", api.WaitForOutcome(event, flaky).Status)
	endpoint.requireLeftEnabled(t)
	endpoint.failAfter(disableAfter / 3) // the failures from before the restart still count
	awaitDisabled(t, api, endpoint.Endpoint)
}

func TestLargeBacklogs(t *testing.T) {
	t.Parallel()
	const backlog = 2100 // three pages of a sweep
	run := inOrgsOf(t, harness.Start(t, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "0", "HOOKLOG_RETRY_INITIAL": "1h"}))

	run("a blip of failures disables nobody, and a test event makes them all due", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver(harness.Status(503))
		endpoint := api.CreateEndpoint(receiver.URL)
		events := api.PublishMany("invoice.paid", backlog)
		db := cluster.SQL()
		harness.WaitFor(t, "every failure to be recorded", func() bool {
			return harness.Value[int](db, `SELECT count(*) FROM hooklog.attempts WHERE org = $1`, cluster.Org) == backlog
		})
		condition := conditionOf(api, endpoint)
		assert.Equal(t, []string{"enabled", "closed"}, []string{condition.Status, condition.Circuit})

		receiver.Script(harness.OK)
		api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/test", nil).Expect(http.StatusOK)

		api.WaitUntilSettled()
		sameEvents(t, events, receiver.EventIDs()[backlog+1:])
	})

	run("disabling fails it all, though the endpoint is enabled at once", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		receiver := cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"status": "paused"})
		api.PublishMany("invoice.paid", backlog)

		switchTo(api, endpoint, "disabled")
		switchTo(api, endpoint, "enabled")
		later := api.Publish("invoice.paid", `{}`)

		api.WaitUntilSettled()
		assert.Equal(t, []string{later.ID}, receiver.EventIDs())
		assert.Equal(t, backlog, dryRunTotal(api, harness.Object{"only": "failed"}))
	})

	run("deleting fails it all", func(t *testing.T, cluster *harness.Cluster, api *harness.Client) {
		endpoint := api.CreateEndpoint(cluster.NewReceiver().URL, harness.Object{"status": "paused"})
		events := api.PublishMany("invoice.paid", backlog)

		api.Do(http.MethodDelete, "/v1/webhook_endpoints/"+endpoint.ID, nil).Expect(http.StatusOK)

		api.WaitUntilSettled()
		assert.Equal(t, "endpoint_deleted", api.Deliveries("event=" + events[backlog-1].ID)[0].FailureReason)
	})
}
