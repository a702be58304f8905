package e2e

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hooklog/hooklog/test/harness"
)

func changeEndpoint(api *harness.Client, endpoint harness.Endpoint, fields any) *harness.Response {
	return api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+endpoint.ID, fields)
}

func withUserinfo(url, userinfo string) string {
	return strings.Replace(url, "://", "://"+userinfo+"@", 1)
}

func basicAuthOf(userinfo string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(userinfo))
}

func TestChangingAnEndpoint(t *testing.T) {
	t.Parallel()
	shared := harness.New(t)
	nodes := shared.StartNodes(2)

	// Whichever node owns the endpoint, one of the two rounds makes the change on the other.
	t.Run("a retry that is waiting uses the new URL", func(t *testing.T) {
		cluster := shared.Subtest(t)
		endpoint := cluster.API().CreateEndpoint(cluster.NewReceiver().URL)
		for _, node := range nodes {
			api, moved := cluster.APIOf(node), make(chan struct{})
			old := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
				select {
				case <-moved:
				case <-r.Context().Done():
				}
				w.WriteHeader(http.StatusServiceUnavailable)
			})
			next := cluster.NewReceiver()
			changeEndpoint(api, endpoint, harness.Object{"url": old.URL}).Expect(http.StatusOK)
			event := api.Publish("invoice.paid", `{}`)
			old.Wait(1)

			changeEndpoint(api, endpoint, harness.Object{"url": next.URL}).Expect(http.StatusOK)
			close(moved)

			attempts := api.WaitForOutcome(event, endpoint).Attempts
			require.Len(t, attempts, 2)
			assert.Equal(t, []string{old.URL, next.URL}, []string{attempts[0].URL, attempts[1].URL})
			assert.Len(t, old.Requests(), 1)
		}
	})

	t.Run("a retry that is scheduled uses the new URL", func(t *testing.T) {
		cluster := shared.Subtest(t)
		old, next := cluster.NewReceiver(retryAfter("2")), cluster.NewReceiver()
		event, endpoint, _ := publishTo(cluster.API(), old.URL)
		cluster.API().WaitForAttempts(event, endpoint, 1)

		changeEndpoint(cluster.APIOf(nodes[1]), endpoint, harness.Object{"url": next.URL}).Expect(http.StatusOK)

		assert.NoError(t, next.WaitForEvent(event.ID).Verify(endpoint.Secret))
	})

	t.Run("pausing gathers, disabling drops, and deleting ends", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver := cluster.APIOf(nodes[1]), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL)
		publishWhile := func(status string) harness.Event {
			assert.Equal(t, status, harness.Decode[harness.Endpoint](changeEndpoint(api, endpoint, harness.Object{"status": status})).Status)
			return cluster.API().Publish("invoice.paid", `{}`)
		}

		abandoned, missed := publishWhile("paused"), publishWhile("disabled")
		assert.Equal(t, "endpoint_disabled", api.WaitForOutcome(abandoned, endpoint).FailureReason)
		assert.Empty(t, api.Deliveries("event="+missed.ID))
		gathered, live := publishWhile("paused"), publishWhile("enabled")
		api.WaitUntilSettled()

		last := publishWhile("paused")
		api.Do(http.MethodDelete, "/v1/webhook_endpoints/"+endpoint.ID, nil).Expect(http.StatusOK)
		assert.Equal(t, "endpoint_deleted", api.WaitForOutcome(last, endpoint).FailureReason)
		assert.Empty(t, api.Deliveries("event="+api.Publish("invoice.paid", `{}`).ID))
		changeEndpoint(api, endpoint, `{"status":"enabled"}`).ExpectProblem(http.StatusNotFound)
		assert.ElementsMatch(t, []string{gathered.ID, live.ID}, receiver.EventIDs())
	})

	t.Run("new patterns hold for the next event, and other fields stay", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"description": "Billing", "enabled_events": []string{"order.*"}})

		changed := harness.Decode[harness.Endpoint](changeEndpoint(cluster.APIOf(nodes[1]), endpoint, `{"enabled_events":[" invoice.* "]}`))
		wanted := api.PublishBatch(harness.EventBody("invoice.line.added", `{}`), harness.EventBody("invoices.paid", `{}`), harness.EventBody("order.sent", `{}`))[0]

		api.WaitUntilSettled()
		assert.Equal(t, "Billing", changed.Description)
		assert.Equal(t, []string{wanted.ID}, receiver.EventIDs())
	})

	t.Run("credentials in the URL become Basic auth, and do not follow it elsewhere", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver, elsewhere := cluster.API(), cluster.NewReceiver(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(withUserinfo(receiver.URL, "user:p%40ss"))
		authAt := func(r *harness.Receiver) string {
			return r.WaitForEvent(api.Publish("invoice.paid", `{}`).ID).Header.Get("Authorization")
		}

		assert.Equal(t, receiver.URL, endpoint.URL)
		assert.Equal(t, basicAuthOf("user:p@ss"), authAt(receiver))
		changeEndpoint(api, endpoint, harness.Object{"url": endpoint.URL}).Expect(http.StatusOK)
		assert.Equal(t, basicAuthOf("user:p@ss"), authAt(receiver), "a URL sent back as shown keeps them")
		changeEndpoint(api, endpoint, harness.Object{"url": endpoint.URL + "/v2"}).Expect(http.StatusOK)
		assert.Equal(t, basicAuthOf("user:p@ss"), authAt(receiver), "so does another path")
		changeEndpoint(api, endpoint, harness.Object{"url": withUserinfo(endpoint.URL+"/v2", "")}).Expect(http.StatusOK)
		assert.Empty(t, authAt(receiver), "a bare @ clears them")
		changeEndpoint(api, endpoint, harness.Object{"url": withUserinfo(endpoint.URL, "token")}).Expect(http.StatusOK)
		assert.Equal(t, basicAuthOf("token:"), authAt(receiver))
		changeEndpoint(api, endpoint, harness.Object{"url": elsewhere.URL}).Expect(http.StatusOK)
		assert.Empty(t, authAt(elsewhere))
	})

	t.Run("custom headers arrive once, and do not follow the URL elsewhere", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, receiver, elsewhere := cluster.API(), cluster.NewReceiver(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"headers": harness.Object{"USER-agent": "Acme/2", "x-token": " t0ken "}})

		header := receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID).Header
		assert.Equal(t, []string{"Acme/2"}, header.Values("User-Agent"))
		assert.Equal(t, []string{"t0ken"}, header.Values("X-Token"))
		assert.Contains(t, string(api.Get("/v1/webhook_endpoints/"+endpoint.ID).Body), `"header_names":["User-Agent","X-Token"]`)

		changeEndpoint(api, endpoint, harness.Object{"url": elsewhere.URL}).ExpectProblem(http.StatusUnprocessableEntity)
		changeEndpoint(api, endpoint, harness.Object{"url": elsewhere.URL, "headers": nil}).Expect(http.StatusOK)
		assert.Empty(t, elsewhere.WaitForEvent(api.Publish("invoice.paid", `{}`).ID).Header.Get("X-Token"))
	})

	t.Run("headers that would forge or split the request are refused", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, url := cluster.API(), cluster.NewReceiver().URL
		for name, value := range map[string]string{
			"Host": "other.test", "hooklog-SIGNATURE": "t=1", "WEBHOOK-signature": "v1,a", "content-length": "0",
			"X-Note": "a\r\nX-Injected: b", "X-Line": "a\nb", "X-Bad Name": "a",
		} {
			refusal := api.Post("/v1/webhook_endpoints", harness.Object{"url": url, "headers": harness.Object{name: value}})
			assert.Equal(t, "headers", refusal.ExpectProblem(http.StatusUnprocessableEntity).Param, name)
		}
		assert.Empty(t, api.Endpoints())
	})

	t.Run("a secret brought from elsewhere keeps verifying", func(t *testing.T) {
		const brought = "an old secret, not base64"
		cluster := shared.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		secrets := harness.Decode[struct {
			Secret   string
			Standard string `json:"standard_webhooks_secret"`
		}](api.Post("/v1/webhook_endpoints", harness.Object{"url": receiver.URL, "secret": brought + "\n"}).Expect(http.StatusCreated))

		request := receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)
		assert.Equal(t, brought, secrets.Secret)
		assert.NoError(t, request.VerifyStripe(brought))
		assert.NoError(t, request.VerifyStandard(secrets.Standard))
	})
}

func TestTheHeaderPrefixRenamesEveryHeaderOfOurs(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_HEADER_PREFIX": "Acme"})
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)

	request := receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)

	names := slices.Collect(maps.Keys(request.Header))
	assert.Subset(t, names, []string{"Acme-Signature", "Acme-Event-Id", "Acme-Event", "Acme-Delivery-Id", "Acme-Attempt"})
	assert.NotContains(t, strings.Join(names, " "), "Hooklog")
	assert.NoError(t, stripe.ValidatePayload(request.Body, request.Header.Get("Acme-Signature"), endpoint.Secret))
	changeEndpoint(api, endpoint, `{"headers":{"acme-signature":"x"}}`).ExpectProblem(http.StatusUnprocessableEntity)
}
