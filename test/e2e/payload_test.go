package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

// A publisher is one of the ways into the log. It returns the event's id.
type publisher func(cluster *harness.Cluster, data string) string

var publishers = map[string]publisher{
	"REST": func(cluster *harness.Cluster, data string) string {
		return cluster.API().Publish("invoice.paid", data).ID
	},
	"batch": func(cluster *harness.Cluster, data string) string {
		return cluster.API().PublishBatch(harness.EventBody("invoice.paid", data))[0].ID
	},
	"SQL": func(cluster *harness.Cluster, data string) string {
		return cluster.SQL().Emit("invoice.paid", data)
	},
}

func TestDataKeepsItsOrderDigitsAndCharacters(t *testing.T) {
	t.Parallel()
	testDataIsUntouched(t, map[string]string{
		"order and digits": `{"zz":9007199254740993,"a":1.10,"h":"<b>&"}`,
		"escapes":          `{"escaped":"\u00e9\/\ud83d\ude00","plain":"é/😀` + "\u2028" + `","n":-0.0E+400}`,
	})
}

// Postgres accepts these escapes as json, and then raises on reading any key.
func TestDataThatPostgresCannotUnescapeArrivesUnchanged(t *testing.T) {
	t.Parallel()
	testDataIsUntouched(t, map[string]string{
		"NUL":                    `{"id":"in_1","note":"a\u0000b","k\u0000":1}`,
		"NUL in the resource id": `{"id":"a\u0000b"}`,
		"lone surrogate":         `{"id":"\ud800","note":"\ud800"}`,
	})
}

// testDataIsUntouched follows each payload from every way in to every way out.
func testDataIsUntouched(t *testing.T, payloads map[string]string) {
	shared := harness.Start(t)
	for name, data := range payloads {
		for way, publish := range publishers {
			t.Run(name+" through "+way, func(t *testing.T) {
				cluster := shared.Subtest(t)
				api, receiver := cluster.API(), cluster.NewReceiver()
				endpoint := api.CreateEndpoint(receiver.URL)

				event := api.WaitForEvent(publish(cluster, data))
				api.WaitForOutcome(event, endpoint)
				api.Replay(event.ID)

				assert.Equal(t, data, event.Payload())
				assert.Equal(t, []harness.Event{event}, api.Events("types=invoice.paid"))
				assert.Empty(t, api.Events("resource_id=in_2"))
				for _, request := range receiver.Wait(2) {
					assert.Equal(t, event.JSON, string(request.Body))
					assert.NoError(t, request.Verify(endpoint.Secret))
				}
			})
		}
	}
}

func TestANULOutsideTheDataIsTheClientsError(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()

	for _, response := range []*harness.Response{
		api.Post("/v1/events", `{"type":"a\u0000b","data":{}}`),
		api.Post("/v1/events", `{"type":"a","data":{},"version":"a\u0000b"}`),
		api.Post("/v1/events", `{"type":"a","data":{},"request_id":"a\u0000b"}`),
		api.Post("/v1/events", `{"type":"a","data":{},"resource_url":"https://shop.test/a\u0000b"}`),
		api.Post("/v1/events/batch", `{"events":[{"type":"a","data":{},"idempotency_key":"a\u0000b"}]}`),
		api.Post("/v1/events/batch", `{"events":[{"type":"a","data":{},"org":"a\u0000b"}]}`),
		api.Post("/v1/keys", `{"org":"a\u0000b","mode":"test","role":"member"}`),
		api.Post("/v1/keys", `{"org":"acme","mode":"test","role":"member","name":"a\u0000b"}`),
		api.Get("/v1/events?types=a%00b"),
		api.Get("/v1/events?request_id=a%00b"),
		api.Get("/v1/events?resource_id=a%00b"),
		api.Get("/v1/events?starting_after=a%00b"),
		api.Get("/v1/events/a%00b"),
		api.Get("/v1/webhook_deliveries?endpoint=a%00b"),
	} {
		assert.True(t, response.Status >= http.StatusBadRequest && response.Status < http.StatusInternalServerError, "%s", response)
	}
	assert.Empty(t, api.Events())
}
