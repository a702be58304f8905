package e2e

import (
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestRebuildGivesTheSameAnswersAndResendsNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api := cluster.API()
	receivers := makeHistory(cluster)
	key := api.IssueKey("acme", "test", "member")
	answers, requests := readEverything(api), countRequests(receivers)

	cluster.Node().Stop()
	cluster.Run("rebuild").ExpectExit(0)
	cluster.Node().Restart()

	assert.Equal(t, answers, readEverything(api))
	api.WithKey(key.Key).Get("/v1/events").Expect(http.StatusOK)

	// Once a new event has been everywhere, anything resent would have been too.
	next := api.Publish("invoice.paid", `{}`)
	for _, endpoint := range api.Endpoints() {
		api.WaitForAttempts(next, endpoint, 1)
	}
	assert.Equal(t, requests+len(receivers), countRequests(receivers))
	requireGapless(t, api.Events())
}

func TestRebuildCheckFindsDamageAndRebuildMendsIt(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	makeHistory(cluster)
	answers := readEverything(api)
	cluster.Node().Stop()
	cluster.Run("rebuild", "--check").ExpectExit(0)

	for _, table := range []string{"hooklog.schedule", "hooklog.dead_letters", "hooklog.objects"} {
		require.Positive(t, db.Exec("DELETE FROM "+table), table)

		cluster.Run("rebuild", "--check").ExpectExit(1)
		assert.Zero(t, harness.Value[int](db, "SELECT count(*) FROM "+table), "checking changed %s", table)

		cluster.Run("rebuild").ExpectExit(0)
		cluster.Run("rebuild", "--check").ExpectExit(0)
	}

	cluster.Node().Restart()
	assert.Equal(t, answers, readEverything(api))
}

func TestRebuildCheckPassesBesideABusyNode(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)

	done := make(chan struct{})
	var publisher sync.WaitGroup
	defer publisher.Wait()
	defer close(done)
	publisher.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				if _, err := api.TryPublish("invoice.paid", `{}`); !assert.NoError(t, err) {
					return
				}
			}
		}
	})
	receiver.Wait(10)

	cluster.Run("rebuild", "--check").ExpectExit(0)
}

// makeHistory leaves a delivery at rest in each state: succeeded at once and
// replayed, succeeded on a retry, failed, and waiting an hour for a retry.
func makeHistory(cluster *harness.Cluster) []*harness.Receiver {
	api := cluster.API()
	healthy := cluster.NewReceiver()
	flaky := cluster.NewReceiver(harness.Status(http.StatusInternalServerError), harness.OK)
	refusing := cluster.NewReceiver(harness.Status(http.StatusNotFound))
	busy := cluster.NewReceiver(retryAfter("3600"))
	healthyEndpoint, flakyEndpoint := api.CreateEndpoint(healthy.URL), api.CreateEndpoint(flaky.URL)
	refusingEndpoint, busyEndpoint := api.CreateEndpoint(refusing.URL), api.CreateEndpoint(busy.URL)

	published := api.Publish("invoice.paid", `{"id":"in_1"}`)
	emitted := api.WaitForEvent(cluster.SQL().Emit("invoice.paid", `{"id":"in_2"}`))
	for _, event := range []harness.Event{published, emitted} {
		api.WaitForOutcome(event, healthyEndpoint)
		api.WaitForOutcome(event, flakyEndpoint)
		api.WaitForOutcome(event, refusingEndpoint)
		api.WaitForAttempts(event, busyEndpoint, 1)
	}
	api.Post("/v1/events/"+published.ID+"/replay", harness.Object{"endpoint": healthyEndpoint.ID}).Expect(http.StatusAccepted)
	api.WaitForAttempts(published, healthyEndpoint, 2)
	return []*harness.Receiver{healthy, flaky, refusing, busy}
}

// readEverything returns the API's answers by path.
func readEverything(api *harness.Client) map[string]string {
	paths := []string{"/v1/events", "/v1/webhook_endpoints", "/v1/webhook_deliveries", "/v1/keys"}
	for _, delivery := range api.Deliveries() {
		paths = append(paths, "/v1/webhook_deliveries/"+delivery.ID)
	}
	answers := map[string]string{}
	for _, path := range paths {
		answers[path] = string(api.Get(path).Expect(http.StatusOK).Body)
	}
	return answers
}

func countRequests(receivers []*harness.Receiver) (count int) {
	for _, receiver := range receivers {
		count += len(receiver.Requests())
	}
	return count
}
