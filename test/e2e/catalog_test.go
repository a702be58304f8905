package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

type catalogVersion struct {
	Version    string
	Example    json.RawMessage
	ChangeNote string `json:"change_note"`
}

type catalogEntry struct {
	ID, Description, Version string
	Builtin                  bool
	Example                  json.RawMessage
	Versions                 []catalogVersion
}

func putEventType(api *harness.Client, name, body string) {
	api.Do(http.MethodPut, "/v1/event_types/"+name, body).Expect(http.StatusOK)
}

const invoiceSchema = `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
	"id":{"type":"string"},"lines":{"type":"array","items":{"properties":{"amount":{"minimum":0}}}}}}`

func TestTheCatalog(t *testing.T) {
	t.Parallel()
	shared := harness.New(t)
	nodes := shared.StartNodes(2)
	putEventType(shared.API(), "invoice.paid", `{"schema":`+invoiceSchema+`}`)

	t.Run("keeps each version as a changelog", func(t *testing.T) {
		api := shared.Subtest(t).API()
		putEventType(api, "order.sent", `{"description":"Old.","example":{"z":1.10, "a":9007199254740993},"schema":{"required":["z"]}}`)
		putEventType(api, "order.sent", `{"description":"Sent.","version":"2","example":{"y":1},"schema":{"required":["y"]},"change_note":"z is now y"}`)

		assert.Equal(t, catalogEntry{
			ID: "order.sent", Description: "Sent.", Version: "2", Example: []byte(`{"y":1}`),
			Versions: []catalogVersion{{"2", []byte(`{"y":1}`), "z is now y"}, {"1", []byte(`{"z":1.10,"a":9007199254740993}`), ""}},
		}, harness.Decode[catalogEntry](api.Get("/v1/event_types/order.sent")))
		assert.Equal(t, "2", api.Publish("order.sent", `{"y":1}`).Version)
		api.Post("/v1/events", `{"type":"order.sent","version":"1","data":{"z":1}}`).Expect(http.StatusCreated)
		api.Post("/v1/events", `{"type":"order.sent","version":"1","data":{"y":1}}`).ExpectProblem(http.StatusUnprocessableEntity)

		api.Do(http.MethodDelete, "/v1/event_types/order.sent", nil).Expect(http.StatusOK)
		api.Get("/v1/event_types/order.sent").ExpectProblem(http.StatusNotFound)
		assert.Equal(t, "1", api.Publish("order.sent", `{}`).Version)
	})

	t.Run("includes Hooklog's own types, which cannot be changed", func(t *testing.T) {
		api := shared.Subtest(t).API()
		var own []string
		for _, entry := range harness.List[catalogEntry](api, "/v1/event_types") {
			if entry.Builtin {
				own = append(own, entry.ID)
				assert.NotEmpty(t, entry.Description)
				assert.Greater(t, len(entry.Example), len("{}"))
				api.Do(http.MethodPut, "/v1/event_types/"+entry.ID, `{}`).ExpectProblem(http.StatusUnprocessableEntity)
			}
		}
		assert.Subset(t, own, []string{
			"webhook.ping", "webhook_endpoint.disabled", "webhook_endpoint.enabled", "webhook_endpoint.circuit_opened",
			"webhook_endpoint.circuit_closed", "webhook_delivery.failed", "webhook_replay.completed",
		})
	})

	t.Run("refuses a bad schema, one that reads a file, and an example that breaks its schema", func(t *testing.T) {
		api, file := shared.Subtest(t).API(), filepath.Join(t.TempDir(), "schema.json")
		require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
		for body, param := range map[string]string{
			`{"schema":{"type":"invoice"}}`:                       "schema",
			`{"schema":{"$ref":"file://` + file + `"}}`:           "schema",
			`{"schema":{"multipleOf":1e9999999}}`:                 "schema.multipleOf",
			`{"schema":` + invoiceSchema + `,"example":{"id":1}}`: "example.id",
		} {
			assert.Equal(t, param, api.Do(http.MethodPut, "/v1/event_types/bad", body).ExpectProblem(http.StatusUnprocessableEntity).Param, body)
		}
		api.Get("/v1/event_types/bad").ExpectProblem(http.StatusNotFound)
	})

	violations := map[string]string{
		`{}`:                     "data.id",
		`{"id":7}`:               "data.id",
		`{"id":"in_1","note":1}`: "data.note",
		`{"id":"in_1","lines":[{"amount":1},{"amount":-1}]}`: "data.lines[1].amount",
		`{"id":"in_1","lines":[{"amount":1e9999999}]}`:       "data",
	}

	t.Run("REST refuses data that breaks the schema on every node, and names the field", func(t *testing.T) {
		cluster := shared.Subtest(t)
		good := harness.EventBody("invoice.paid", `{"id":"in_1"}`)
		for data, param := range violations {
			bad := harness.EventBody("invoice.paid", data)
			refusal := cluster.APIOf(nodes[1]).Post("/v1/events", bad).ExpectProblem(http.StatusUnprocessableEntity)
			assert.Equal(t, []string{"schema_violation", param}, []string{refusal.Code, refusal.Param})
			refusal = cluster.API().Post("/v1/events/batch", harness.BatchBody(good, bad)).ExpectProblem(http.StatusUnprocessableEntity)
			assert.Equal(t, "events[1]."+param, refusal.Param)
		}
		assert.Empty(t, cluster.API().Events())
	})

	t.Run("a committed emit that breaks the schema is delivered, and flagged", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver, db := cluster.API(), cluster.NewReceiver(), cluster.SQL()
		api.CreateEndpoint(receiver.URL)
		for data, param := range violations {
			arrived := receiver.WaitForEvent(db.Emit("invoice.paid", data)).Event(t)
			assert.Equal(t, data, arrived.Payload())
			assert.Contains(t, arrived.JSON, `"schema_error":"`+param+" ")
			assert.Equal(t, arrived, api.Event(arrived.ID))
		}
		assert.NotContains(t, api.WaitForEvent(db.Emit("invoice.paid", `{"id":"in_1"}`)).JSON, "schema_error")
	})
}

func TestATestEvent(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t, harness.Env{"HOOKLOG_BREAKER_THRESHOLD": "1"})
	putEventType(shared.API(), "invoice.paid", `{"version":"3","example":{"id":"in_1","total":1.10}}`)
	send := func(api *harness.Client, endpoint harness.Endpoint, body any) harness.Attempt {
		return harness.Decode[harness.Attempt](api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/test", body).Expect(http.StatusOK))
	}

	t.Run("carries the catalog's example to one endpoint, and answers with what it said", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver, bystander := cluster.API(), cluster.NewReceiver(harness.Body(http.StatusAccepted, "thanks")), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		api.CreateEndpoint(bystander.URL)

		attempt := send(api, endpoint, `{"type":"invoice.paid"}`)

		assert.Equal(t, []any{"succeeded", 202, "thanks"}, []any{attempt.Status, attempt.ResponseStatus, attempt.ResponseBody})
		request := receiver.Requests()[0]
		event := request.Event(t)
		assert.NoError(t, request.Verify(endpoint.Secret))
		assert.Equal(t, "true", request.Header.Get("Hooklog-Test"))
		assert.Contains(t, event.JSON, `"test":true,"sequence":null`)
		assert.Equal(t, []string{"invoice.paid", "3", `{"id":"in_1","total":1.10}`}, []string{event.Type, event.Version, event.Payload()})

		published := api.Publish("invoice.paid", `{}`)
		api.WaitUntilSettled()
		assert.Equal(t, 1, published.Sequence)
		assert.Equal(t, []string{published.ID}, bystander.EventIDs())
		assert.Equal(t, []string{published.ID}, harness.IDs(api.Events()))
	})

	t.Run("that fails is tried once and does not count toward health", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Body(http.StatusGone, "no"))
		endpoint := api.CreateEndpoint(receiver.URL)
		before := api.Get("/v1/webhook_endpoints/" + endpoint.ID).Body

		gone := send(api, endpoint, nil)
		assert.Equal(t, []any{"failed", 410, "no"}, []any{gone.Status, gone.ResponseStatus, gone.ResponseBody})
		assert.Equal(t, "webhook.ping", receiver.Requests()[0].Event(t).Type)
		assert.Len(t, receiver.Requests(), 1)
		assert.JSONEq(t, string(before), string(api.Get("/v1/webhook_endpoints/"+endpoint.ID).Body))
		assert.Empty(t, api.Deliveries())
	})

	t.Run("is a ping rather than data that breaks the type's own schema", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		putEventType(api, "invoice.sent", `{"schema":`+invoiceSchema+`}`)

		send(api, api.CreateEndpoint(receiver.URL), `{"type":"invoice.sent"}`)
		assert.Equal(t, "webhook.ping", receiver.Requests()[0].Event(t).Type)
	})

	t.Run("says why there was no answer, even at a disabled endpoint", func(t *testing.T) {
		cluster := shared.Subtest(t)
		endpoint := cluster.API().CreateEndpoint(cluster.NewReceiver(harness.Reset).URL, harness.Object{"status": "disabled"})

		attempt := send(cluster.API(), endpoint, nil)
		assert.Equal(t, "failed", attempt.Status)
		assert.Contains(t, attempt.Error, "reset")
	})
}
