package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const largeAmounts = "data.object.amount > 1000"

func publishAmount(api *harness.Client, amount int) harness.Event {
	return api.Publish("invoice.paid", fmt.Sprintf(`{"amount":%d}`, amount))
}

func TestFilters(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t, noRetries, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "2"})
	nodes := startSharingPair(t, cluster)

	t.Run("only what passes is sent, and a change holds at once on any node", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"filter": "\uFEFF " + largeAmounts + "\r\n"})
		assert.Equal(t, largeAmounts, controlsOf(api, endpoint).Filter)
		publishAmount(api, 5)
		want := []string{publishAmount(api, 5000).ID}

		for i, node := range nodes {
			api.WaitUntilSettled()
			setControls(node.API().In(cluster.Org, "test"), endpoint, harness.Object{"filter": fmt.Sprint("data.object.amount == ", 9007199254740993+2*i)}).Expect(http.StatusOK)
			publishAmount(api, 9007199254740992+2*i)
			want = append(want, publishAmount(api, 9007199254740993+2*i).ID)
		}
		api.WaitUntilSettled()
		setControls(api, endpoint, harness.Object{"filter": nil}).Expect(http.StatusOK)
		want = append(want, publishAmount(api, 5).ID)

		api.WaitUntilSettled()
		assert.Equal(t, want, receiver.EventIDs())
		assert.Len(t, api.Deliveries(), len(want))
	})

	t.Run("a mistake is refused with its place, and the old filter stays", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api := cluster.API()
		endpoint := api.CreateEndpoint(cluster.NewReceiver().URL, harness.Object{"filter": largeAmounts})

		problem := setControls(api, endpoint, harness.Object{"filter": "data.object.amount > > 1"}).ExpectProblem(http.StatusUnprocessableEntity)

		assert.Equal(t, []string{"invalid_filter", "filter"}, []string{problem.Code, problem.Param})
		assert.Contains(t, problem.Detail, "line 1, column 22")
		assert.Equal(t, largeAmounts, controlsOf(api, endpoint).Filter)
	})

	t.Run("a failure is a dead letter with the reason, to redeliver once mended", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"filter": largeAmounts})
		event := api.Publish("invoice.paid", `{}`)

		delivery := api.WaitForOutcome(event, endpoint)
		assert.Equal(t, []any{"failed", "filter_error", 0}, []any{delivery.Status, delivery.FailureReason, delivery.AttemptCount})
		assert.Contains(t, string(api.Get("/v1/webhook_deliveries/"+delivery.ID).Body), "no such key: amount")
		reports := api.Events("types=webhook_delivery.failed")
		require.Len(t, reports, 1)
		assert.Contains(t, reports[0].Payload(), delivery.ID)

		setControls(api, endpoint, harness.Object{"filter": "!has(data.object.amount) || " + largeAmounts}).Expect(http.StatusOK)
		api.Post("/v1/webhook_deliveries/"+delivery.ID+"/redeliver", nil).Expect(http.StatusAccepted)
		receiver.WaitForEvent(event.ID)
	})

	t.Run("a trial says what would happen to recent events", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api := cluster.API()
		publishAmount(api.In(cluster.Org, "live"), 5000)
		small, large, odd := publishAmount(api, 5), publishAmount(api, 5000), api.Publish("customer.created", `{}`)
		type result struct {
			Event, Error string
			Matched      bool
		}
		try := func(params harness.Object) []result {
			return harness.Decode[harness.Page[result]](api.Post("/v1/filters/try", params).Expect(http.StatusOK)).Data
		}

		results := try(harness.Object{"filter": largeAmounts})
		require.Len(t, results, 3)
		assert.Equal(t, odd.ID, results[0].Event)
		assert.Contains(t, results[0].Error, "no such key: amount")
		assert.Equal(t, []result{{large.ID, "", true}, {small.ID, "", false}}, results[1:])
		assert.Equal(t, results[1:2], try(harness.Object{"filter": largeAmounts, "types": []string{"invoice.*"}, "limit": 1}))
		api.Post("/v1/filters/try", harness.Object{"filter": "amount"}).ExpectProblem(http.StatusUnprocessableEntity)
	})

	t.Run("what is filtered out uses none of the rate limit", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		api.CreateEndpoint(receiver.URL, harness.Object{"filter": "type == 'invoice.paid'", "rate_limit": 0.001})
		api.PublishMany("customer.created", 300)
		receiver.WaitForEvent(publishAmount(api, 1).ID)
	})

	t.Run("what is filtered out uses up no probe", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(500), harness.Status(500), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"filter": "type == 'invoice.paid'"})
		api.PublishMany("invoice.paid", 2)
		harness.WaitFor(t, "the circuit to open", func() bool { return controlsOf(api, endpoint).Circuit == "open" })

		api.PublishMany("customer.created", 300) // at one a probe, these would take minutes
		receiver.WaitForEvent(publishAmount(api, 1).ID)
	})

	t.Run("a replay respects the filter, and its dry run says that it does not", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		publishAmount(api, 5)
		large := publishAmount(api, 5000)
		api.CreateEndpoint(receiver.URL, harness.Object{"filter": largeAmounts})
		type replay struct {
			ID, Status       string
			Total, Succeeded int
			BeforeFilters    bool `json:"before_filters"`
		}
		params := harness.Object{"since": "2020-01-01", "include_earlier": true, "dry_run": true}
		assert.Equal(t, replay{Total: 2, BeforeFilters: true}, harness.Decode[replay](api.Post("/v1/replays", params).Expect(http.StatusOK)))

		params["dry_run"] = false
		started := harness.Decode[replay](api.Post("/v1/replays", params).Expect(http.StatusAccepted))
		harness.WaitFor(t, "the replay to complete", func() bool {
			return harness.Decode[replay](api.Get("/v1/replays/"+started.ID)) == replay{started.ID, "completed", 1, 1, false}
		})
		assert.Equal(t, []string{large.ID}, receiver.EventIDs())
	})
}

func TestACostlyFilterOnALargeBacklogHoldsUpNoOtherOrg(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	greedy, unused := cluster.API().In("greedy", "test"), cluster.NewReceiver()
	for range 20 {
		greedy.CreateEndpoint(unused.URL, harness.Object{"filter": "data.object.l.all(a, data.object.l.all(b, data.object.l.all(c, true)))"})
	}
	greedy.PublishBatch(slices.Repeat([]string{harness.EventBody("list.made", `{"l":[`+strings.Repeat("1,", 200)+`1]}`)}, 500)...)
	var failed []harness.Object
	harness.WaitFor(t, "the costly filter to be stopped", func() bool {
		failed = harness.GetPage[harness.Object](greedy, "/v1/webhook_deliveries?status=failed").Data
		return len(failed) > 0
	})
	assert.Contains(t, failed[0]["failure_detail"], "too much work")

	// Taking turns with the costly ones, these would need as many of those to be evaluated.
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL, harness.Object{"filter": "!has(data.object.amount)"})
	api.PublishMany("invoice.paid", 500)
	receiver.Wait(500)

	assert.Less(t, len(greedy.Deliveries("status=failed")), 250)
	assert.Empty(t, unused.Requests())
}
