package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// controlled is what an endpoint shows of its controls.
type controlled struct {
	Filter    string         `json:"filter"`
	PublicKey string         `json:"public_key"`
	Circuit   string         `json:"circuit"`
	Auth      harness.Object `json:"auth"`
}

func controlsOf(api *harness.Client, endpoint harness.Endpoint) controlled {
	return harness.Decode[controlled](api.Get("/v1/webhook_endpoints/" + endpoint.ID).Expect(http.StatusOK))
}

func setControls(api *harness.Client, endpoint harness.Endpoint, fields harness.Object) *harness.Response {
	return api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+endpoint.ID, fields)
}

func tryEndpoint(api *harness.Client, endpoint harness.Endpoint, fields harness.Object) harness.Attempt {
	return harness.Decode[harness.Attempt](api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/test", fields).Expect(http.StatusOK))
}

// startSharingPair returns two nodes once each holds lanes, so that neither hands any on during the test.
func startSharingPair(t *testing.T, cluster *harness.Cluster) []*harness.Node {
	t.Helper()
	nodes, db := cluster.StartNodes(2), cluster.SQL()
	harness.WaitFor(t, "the nodes to share the lanes", func() bool {
		shares := harness.Column[int](db, `SELECT count(*) FROM hooklog.leases WHERE lane BETWEEN 0 AND 63 GROUP BY node`)
		return len(shares) == 2 && shares[0]+shares[1] == 64 && min(shares[0], shares[1]) >= 30
	})
	return nodes
}

// overlapGauge answers after a moment, and remembers the most requests that it had at once.
type overlapGauge struct{ now, peak atomic.Int64 }

func (g *overlapGauge) around(reply harness.Reply) harness.Reply {
	return func(w http.ResponseWriter, r *http.Request) {
		defer g.now.Add(-1)
		for now, peak := g.now.Add(1), g.peak.Load(); now > peak && !g.peak.CompareAndSwap(peak, now); peak = g.peak.Load() {
		}
		time.Sleep(5 * time.Millisecond)
		reply(w, r)
	}
}

func TestLimitsHoldAcrossTwoNodes(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t, harness.Env{"HOOKLOG_RETRY_WINDOW": "3s"})
	nodes := startSharingPair(t, cluster)
	publishOnBoth := func(cluster *harness.Cluster, each int) (events []harness.Event) {
		for _, node := range nodes {
			events = append(events, node.API().In(cluster.Org, "test").PublishMany("invoice.paid", each)...)
		}
		return events
	}

	t.Run("five a second spreads 50 events over 10 seconds, one attempt each", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		api.CreateEndpoint(receiver.URL, harness.Object{"rate_limit": 5})
		began := time.Now()
		events := publishOnBoth(cluster, 25)

		for i, request := range receiver.Wait(50) {
			assert.GreaterOrEqual(t, request.At.Sub(began), time.Duration(i)*200*time.Millisecond-20*time.Millisecond, "request %d", i)
		}
		assert.Less(t, time.Since(began), 30*time.Second)
		api.WaitUntilSettled()
		assert.ElementsMatch(t, harness.IDs(events), receiver.EventIDs())
		for _, delivery := range api.Deliveries() {
			assert.Equal(t, []any{"succeeded", 1}, []any{delivery.Status, delivery.AttemptCount})
		}
	})

	t.Run("waiting for the rate limit spends none of the retry window", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(500), harness.Status(500), harness.OK)
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"rate_limit": 0.25})
		began := time.Now()

		delivery := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

		assert.Equal(t, []any{"succeeded", 3}, []any{delivery.Status, delivery.AttemptCount})
		assert.Greater(t, time.Since(began), 7900*time.Millisecond)
	})

	t.Run("lifting a rate limit frees the backlog", func(t *testing.T) {
		t.Parallel()
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"rate_limit": 0.001})
		events := publishOnBoth(cluster, 3)
		api.WaitForOutcome(events[0], endpoint)
		require.Len(t, receiver.Requests(), 1)

		setControls(api, endpoint, harness.Object{"rate_limit": nil}).Expect(http.StatusOK)
		receiver.Wait(6)
	})

	t.Run("max_concurrency is reached and never passed", func(t *testing.T) {
		t.Parallel()
		cluster, release := cluster.Subtest(t), make(chan struct{})
		var gauge overlapGauge
		api, receiver := cluster.API(), cluster.NewReceiver(gauge.around(harness.HoldUntil(release)))
		api.CreateEndpoint(receiver.URL, harness.Object{"max_concurrency": 3})
		events := publishOnBoth(cluster, 40)
		harness.WaitFor(t, "three requests at once", func() bool { return gauge.now.Load() >= 3 })
		close(release)

		api.WaitUntilSettled()
		assert.EqualValues(t, 3, gauge.peak.Load())
		assert.ElementsMatch(t, harness.IDs(events), receiver.EventIDs())
	})
}

func TestPayloadFormatsAndAsymmetricSignatures(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	const data = `{"zz":9007199254740993,"a":1.10,"h":"<b>&"}`

	t.Run("thin gives two links and none of the data", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"payload_format": "thin"})
		api.Do(http.MethodPut, "/v1/event_types/card.saved", `{"description":"A card was saved.","example":{"card":"x"},
			"schema":{"properties":{"card":{"pattern":"^x$"}}}}`)
		id := harness.Value[string](cluster.SQL(),
			`SELECT hooklog.emit($1, 'test', 'card.saved', '{"card":"four-two"}', resource_url => 'https://app.example/cards/1')`, cluster.Org)

		request := receiver.Wait(1)[0]
		require.NoError(t, request.Verify(endpoint.Secret))
		require.Contains(t, api.Event(id).JSON, "schema_error")
		assert.NotContains(t, string(request.Body), "four-two")
		assert.NotContains(t, string(request.Body), `"data"`)
		assert.Equal(t, "https://app.example/cards/1", request.Event(t).ResourceURL)
		assert.Contains(t, string(request.Body), `"url":"`+cluster.Node().URL()+"/v1/events/"+id+`"`)
	})

	t.Run("data is the publisher's bytes alone", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"payload_format": "data"})
		event := api.Publish("invoice.paid", data)

		request := receiver.WaitForEvent(event.ID)
		assert.Equal(t, data, string(request.Body))
		assert.NoError(t, request.Verify(endpoint.Secret))
	})

	t.Run("a live endpoint with bare data is tested only with a ping", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		cluster.API().Do(http.MethodPut, "/v1/event_types/order.placed", `{"description":"An order.","example":{"order":1}}`)
		for mode, want := range map[string]string{"test": "order.placed", "live": "webhook.ping"} {
			api, receiver := cluster.API().In(cluster.Org, mode), cluster.NewTLSReceiver()
			tryEndpoint(api, api.CreateEndpoint(receiver.URL, harness.Object{"payload_format": "data"}), harness.Object{"type": "order.placed"})

			request := receiver.Wait(1)[0]
			assert.Equal(t, want, request.Header.Get("Hooklog-Event"))
			assert.Equal(t, mode == "test", string(request.Body) == `{"order":1}`)
		}
	})

	t.Run("ed25519 verifies with the public key, through a roll", func(t *testing.T) {
		cluster := cluster.Subtest(t)
		api, receiver := cluster.API(), cluster.NewReceiver()
		endpoint := api.CreateEndpoint(receiver.URL, harness.Object{"signing": "ed25519"})
		send := func() harness.Request { return receiver.WaitForEvent(api.Publish("invoice.paid", data).ID) }
		roll := func(hours int) string {
			api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/roll_secret", harness.Object{"overlap_hours": hours}).Expect(http.StatusOK)
			return controlsOf(api, endpoint).PublicKey
		}

		first, request := controlsOf(api, endpoint).PublicKey, send()
		assert.True(t, signedByPublicKey(t, request, first))
		assert.NoError(t, request.Verify(endpoint.Secret), "the HMACs stay")

		second := roll(1)
		third := roll(0)
		request = send()
		assert.True(t, signedByPublicKey(t, request, first), "in its overlap")
		assert.False(t, signedByPublicKey(t, request, second), "had no overlap")
		assert.True(t, signedByPublicKey(t, request, third))

		setControls(api, endpoint, harness.Object{"signing": "hmac"}).Expect(http.StatusOK)
		assert.Empty(t, controlsOf(api, endpoint).PublicKey)
		assert.NotContains(t, send().Header.Get("webhook-signature"), "v1a,")
	})
}

// signedByPublicKey follows the Standard Webhooks specification, whose Go library has no asymmetric half.
func signedByPublicKey(t *testing.T, request harness.Request, publicKey string) bool {
	t.Helper()
	encoded, prefixed := strings.CutPrefix(publicKey, "whpk_")
	require.True(t, prefixed, publicKey)
	key, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	content := request.EventID() + "." + request.Header.Get("webhook-timestamp") + "." + string(request.Body)
	return slices.ContainsFunc(strings.Split(request.Header.Get("webhook-signature"), " "), func(entry string) bool {
		signature, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(entry, "v1a,"))
		return err == nil && ed25519.Verify(key, []byte(content), signature)
	})
}
