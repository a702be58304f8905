package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

const someTrace = "00-7d1c5e90a3b24f68c1e0d9b8a7f65432-1a2b3c4d5e6f7081-01"

func TestATraceparentReachesTheReceiverOnEveryAttempt(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(500), harness.OK)
	endpoint := api.CreateEndpoint(receiver.URL)

	event := api.WithHeader("traceparent", someTrace).Publish("invoice.paid", `{}`)
	api.WaitForOutcome(event, endpoint)
	cluster.Node().Restart() // so that the replay reads the event from the log
	api.Replay(event.ID)

	for _, request := range receiver.Wait(3) {
		assert.Equal(t, []string{someTrace}, request.Header.Values("traceparent"))
		assert.NotContains(t, string(request.Body), someTrace[3:35])
	}
	assert.NotContains(t, string(api.Get("/v1/events/"+event.ID).Expect(http.StatusOK).Body), someTrace[3:35])
}

func TestOnlyAValidTraceparentIsPassedOn(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	arrives := func(id string) []string { return receiver.WaitForEvent(id).Header.Values("traceparent") }
	emit := func(given string) string {
		db.Exec(`BEGIN`)
		defer db.Exec(`COMMIT`)
		db.Exec(`SELECT set_config('hooklog.traceparent', $1, true)`, given)
		return db.Emit("invoice.paid", `{}`)
	}

	for given, want := range map[string][]string{
		someTrace:                        {someTrace},
		"01" + someTrace[2:] + "-future": {someTrace},
		"":                               nil,
		"nonsense":                       nil,
		someTrace + "-extra":             nil,
		"ff" + someTrace[2:]:             nil,
		"00-7D1C5E90A3B24F68C1E0D9B8A7F65432-1a2b3c4d5e6f7081-01": nil,
		"00-00000000000000000000000000000000-1a2b3c4d5e6f7081-01": nil,
		"00-7d1c5e90a3b24f68c1e0d9b8a7f65432-0000000000000000-01": nil,
	} {
		traced := api.WithHeader("traceparent", given)
		assert.Equal(t, want, arrives(traced.Publish("invoice.paid", `{}`).ID), "REST: %q", given)
		assert.Equal(t, want, arrives(traced.PublishMany("invoice.paid", 2)[1].ID), "batch: %q", given)
		assert.Equal(t, want, arrives(emit(given)), "SQL: %q", given)
	}
	assert.Empty(t, arrives(emit(someTrace+"\r\nX-Extra: 1")))

	emit(someTrace)
	assert.Empty(t, arrives(db.Emit("invoice.paid", `{}`)), "the next transaction on the connection")

	api.Post("/v1/webhook_endpoints", harness.Object{"url": receiver.URL, "headers": harness.Object{"traceparent": someTrace}}).
		ExpectProblem(http.StatusUnprocessableEntity)
}
