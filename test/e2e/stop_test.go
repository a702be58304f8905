package e2e

import (
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestAGracefulStopFinishesDeliveriesInFlightAndRepeatsNone(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, node := cluster.API(), cluster.Node()
	release := make(chan struct{})
	receiver := cluster.NewReceiver(harness.HoldUntil(release))
	api.CreateEndpoint(receiver.URL)
	// More than an endpoint may have in flight, so some wait for the next run.
	events := api.PublishMany("invoice.paid", 20)
	receiver.Wait(8)

	node.BeginStop()
	waitUntilStopping(t, api)
	close(release)
	node.ExpectExit(0)
	node.Restart()

	api.WaitUntilSettled()
	assert.ElementsMatch(t, harness.IDs(events), receiver.EventIDs())
	assert.Len(t, api.Deliveries("status=succeeded"), len(events))
}

func TestAGracefulStopFinishesAPublishInFlight(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, node := cluster.API(), cluster.Node()

	// The server says "100 Continue" once a handler has begun to read the body.
	var reading atomic.Bool
	body, upload := io.Pipe()
	request, err := api.WithHeader("Expect", "100-continue").NewRequest(http.MethodPost, "/v1/events", body)
	require.NoError(t, err)
	request = request.WithContext(httptrace.WithClientTrace(request.Context(),
		&httptrace.ClientTrace{Got100Continue: func() { reading.Store(true) }}))
	var response *harness.Response
	var publish sync.WaitGroup
	publish.Go(func() { response, err = api.TrySend(request) })
	harness.WaitFor(t, "the node to read the request", reading.Load)

	node.BeginStop()
	waitUntilStopping(t, api)
	_, _ = io.WriteString(upload, harness.EventBody("invoice.paid", `{}`)) // a failure shows in err
	_ = upload.Close()
	publish.Wait()

	require.NoError(t, err)
	event := harness.Decode[harness.Event](response.Expect(http.StatusCreated))
	node.ExpectExit(0)
	node.Restart()
	assert.Equal(t, event, api.Event(event.ID))
}

func TestKillingANodeUnderLoadLosesNoAcceptedEvent(t *testing.T) {
	t.Parallel()
	const publishers, answered = 16, 100
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "5m"})
	api, node := cluster.API(), cluster.Node()
	// The receiver stalls partway, so the kill finds requests in flight and a backlog.
	receiver := cluster.NewReceiver(append(slices.Repeat([]harness.Reply{harness.OK}, answered), harness.Hang)...)
	api.CreateEndpoint(receiver.URL)

	accepted := make([][]string, publishers)
	var load sync.WaitGroup
	for i := range accepted {
		load.Go(func() {
			for {
				event, err := api.TryPublish("invoice.paid", `{}`)
				if err != nil {
					return // the node is gone
				}
				accepted[i] = append(accepted[i], event.ID)
			}
		})
	}
	db := cluster.SQL()
	var emitted []string
	harness.WaitFor(t, "the receiver to stall", func() bool {
		emitted = append(emitted, db.Emit("invoice.paid", `{}`))
		return len(receiver.Requests()) > answered
	})

	node.Kill()
	load.Wait()
	beforeTheKill := len(receiver.Requests())
	receiver.Script(harness.OK)
	node.Restart()

	for _, id := range emitted {
		api.WaitForEvent(id)
	}
	api.WaitUntilSettled()
	acknowledged := slices.Delete(receiver.EventIDs(), answered, beforeTheKill)
	published := slices.Concat(accepted...)
	require.NotEmpty(t, published)
	for _, id := range slices.Concat(published, emitted) {
		require.True(t, slices.Contains(acknowledged, id), "%s was accepted and never acknowledged", id)
	}
	requireGapless(t, api.Events())
}

func waitUntilStopping(t *testing.T, api *harness.Client) {
	t.Helper()
	harness.WaitFor(t, "the node to stop being ready", func() bool {
		response, err := api.Try(http.MethodGet, "/readyz", nil)
		return err != nil || response.Status == http.StatusServiceUnavailable
	})
}
