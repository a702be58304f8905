package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestOrgsAndTheirKeys(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)
	type org struct {
		Name        string
		AdminEmails []string `json:"admin_emails"`
	}

	t.Run("an org exists from its first use, and a PUT replaces its settings", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api, path := cluster.API(), "/v1/orgs/"+cluster.Org
		api.Get(path).ExpectProblem(http.StatusNotFound)
		api.Publish("invoice.paid", `{}`)
		api.Get(path).Expect(http.StatusOK)

		api.Do(http.MethodPut, path, `{"name":" Acme ","admin_emails":["Ops <ops@example.com>"," ops@example.com",""]}`).Expect(http.StatusOK)
		assert.Equal(t, org{"Acme", []string{"ops@example.com"}}, harness.Decode[org](api.Get(path)))
		api.Do(http.MethodPut, path, `{"name":"Acme, Inc."}`).Expect(http.StatusOK)
		assert.Equal(t, org{"Acme, Inc.", []string{}}, harness.Decode[org](api.Get(path)))
	})

	t.Run("a key issued under Hooklog-Org is bound to that org", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API()
		key := harness.Decode[harness.Key](root.Post("/v1/keys", `{"mode":"live","role":"admin"}`).Expect(http.StatusCreated))

		root.WithKey(key.Key).In(cluster.Org, "").Get("/v1/events").Expect(http.StatusOK)
		root.WithKey(key.Key).In("globex", "").Get("/v1/events").ExpectProblem(http.StatusForbidden)
	})

	t.Run("an owner of one org can neither issue nor revoke a key that spans orgs", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API()
		owner, wide := root.WithKey(root.IssueKey(cluster.Org, "test", "owner").Key), root.IssueKey("", "test", "member")

		root.WithKey(owner.IssueKey("", "test", "owner").Key).In("globex", "").Get("/v1/events").ExpectProblem(http.StatusForbidden)
		owner.Do(http.MethodDelete, "/v1/keys/"+wide.ID, nil).ExpectProblem(http.StatusNotFound)
		assert.NotContains(t, string(owner.Get("/v1/keys").Body), wide.ID)
	})

	t.Run("a request whose body comes after its key was revoked is refused", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API()
		key, body := root.IssueKey(cluster.Org, "test", "owner"), `{"mode":"test","role":"owner"}`
		upload := root.WithKey(key.Key).BeginUpload("/v1/keys", len(body))
		upload.Next().Expect(http.StatusContinue)

		root.Do(http.MethodDelete, "/v1/keys/"+key.ID, nil).Expect(http.StatusOK)
		letPass(revocationTime)
		upload.Send(body)

		upload.Next().ExpectProblem(http.StatusUnauthorized)
		assert.Empty(t, harness.List[harness.Key](root, "/v1/keys"))
	})

	t.Run("requests under way when an org is deleted leave it nothing", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root, url := cluster.API(), cluster.NewReceiver().URL
		owner := root.WithKey(root.IssueKey(cluster.Org, "test", "owner").Key)
		var callers sync.WaitGroup
		for range 4 {
			for path, body := range map[string]harness.Object{"/v1/keys": {"mode": "test", "role": "owner"}, "/v1/webhook_endpoints": {"url": url}} {
				callers.Go(func() {
					for created := true; created; {
						created = owner.Post(path, body).Status == http.StatusCreated
					}
				})
			}
		}
		harness.WaitFor(t, "the requests to flow", func() bool { return len(root.Endpoints()) > 4 })

		root.Do(http.MethodDelete, "/v1/orgs/"+cluster.Org, nil).Expect(http.StatusOK)
		callers.Wait()

		assert.Empty(t, harness.List[harness.Key](root, "/v1/keys"))
		assert.Empty(t, root.Endpoints())
		root.Get("/v1/orgs/" + cluster.Org).ExpectProblem(http.StatusNotFound)
	})

	t.Run("a deleted org's idempotency keys are free again", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API().WithHeader("Idempotency-Key", "seed-1")
		first := root.Publish("invoice.paid", `{}`)
		cluster.API().Do(http.MethodDelete, "/v1/orgs/"+cluster.Org, nil).Expect(http.StatusOK)

		second := root.Publish("invoice.paid", `{}`)

		assert.NotEqual(t, first.ID, second.ID)
		assert.Equal(t, second.ID, root.Publish("invoice.paid", `{}`).ID)
	})

	t.Run("whoever gets a deleted org's id sees nothing of its history", func(t *testing.T) {
		cluster := shared.Subtest(t)
		root := cluster.API()
		delivery := deliverOne(root, cluster.NewReceiver(harness.Status(http.StatusBadRequest)).URL)
		root.Do(http.MethodDelete, "/v1/orgs/"+cluster.Org, nil).Expect(http.StatusOK)

		// A portal link does not start the new org, as a key does.
		portal, login := shared.Node().URL()+"/portal/@"+cluster.Org+"/test/", portalLogin(t, shared.Node(), root)
		for _, list := range []string{"events", "deliveries", "audit"} {
			response, page := visitPage(t, portal+list, login, nil)
			assert.Equal(t, http.StatusOK, response.StatusCode, list)
			for _, id := range []string{delivery.Event, delivery.Endpoint, delivery.ID} {
				assert.NotContains(t, page, id, list)
			}
		}
		heir := root.WithKey(root.IssueKey(cluster.Org, "test", "owner").Key)
		heir.CreateEndpoint(cluster.NewReceiver().URL)
		_, overview := visitPage(t, portal+"overview", login, nil)
		assert.Contains(t, overview, "<dt>Failed attempts</dt><dd>0</dd>")
		assert.Contains(t, overview, "<dt>Dead letters</dt><dd>0</dd>")
		for _, route := range []string{
			"GET /v1/events/" + delivery.Event, "DELETE /v1/events/" + delivery.Event + "/data", "GET /v1/events?starting_after=" + delivery.Event,
			"GET /v1/webhook_deliveries/" + delivery.ID, "GET /v1/webhook_deliveries?event=" + delivery.Event,
			"GET /v1/webhook_deliveries?endpoint=" + delivery.Endpoint, "POST /v1/events/" + delivery.Event + "/replay",
			"POST /v1/webhook_deliveries/" + delivery.ID + "/redeliver", "POST /v1/webhook_deliveries/" + delivery.ID + "/skip",
		} {
			method, path, _ := strings.Cut(route, " ")
			assert.Equal(t, http.StatusNotFound, heir.Do(method, path, nil).Status, route)
		}
	})
}

func TestDeletingAnOrgStopsItsDeliveriesAndDestroysItsSecrets(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t, harness.Env{"HOOKLOG_RETRY_MAX_INTERVAL": "50ms", "HOOKLOG_BREAKER_THRESHOLD": "0"})
	nodes := cluster.StartNodes(2)
	root, neighbour, db := cluster.API(), cluster.API().In("globex", "test"), cluster.SQL()
	key := root.IssueKey("acme", "live", "admin")
	failing, clock := cluster.NewTLSReceiver(harness.Status(http.StatusServiceUnavailable)), cluster.NewReceiver(harness.Status(http.StatusServiceUnavailable))
	for _, api := range []*harness.Client{root, root.In("acme", "live")} {
		api.WaitForAttempts(publishTo(api, failing.URL))
	}
	neighbour.WaitForAttempts(publishTo(neighbour, clock.URL))
	const dataKeys = `SELECT count(*) FROM hooklog.data_keys WHERE org = $1`
	require.Equal(t, 1, harness.Value[int](db, dataKeys, "acme"))

	root.Do(http.MethodDelete, "/v1/orgs/acme", nil).Expect(http.StatusOK)

	// The neighbour's retries measure the time in which the org's would have come.
	clock.Wait(len(clock.Requests()) + 3)
	stopped := len(failing.Requests())
	clock.Wait(len(clock.Requests()) + 10)
	assert.Len(t, failing.Requests(), stopped)
	root.In("acme", "").WaitUntilSettled()
	assert.Zero(t, harness.Value[int](db, dataKeys, "acme"))
	assert.Equal(t, 1, harness.Value[int](db, dataKeys, "globex"))
	for _, node := range nodes {
		node.API().WithKey(key.Key).Get("/v1/events").ExpectProblem(http.StatusUnauthorized)
		node.API().Get("/v1/orgs/acme").ExpectProblem(http.StatusNotFound)
		assert.Empty(t, node.API().In("acme", "").Endpoints())
	}
	assert.Contains(t, trailActions(root), "org.deleted")
	harness.WaitFor(t, "the payloads to be erased", func() bool { return slices.Contains(trailActions(root), "org.erased") })

	// Neither a rebuild nor using the id again brings anything back.
	cluster.Run("rebuild").ExpectExit(0)
	assert.Zero(t, harness.Value[int](db, dataKeys, "acme"))
	heir := root.WithKey(root.IssueKey("acme", "test", "admin").Key)
	assert.Equal(t, []string{"key.created"}, trailActions(heir))
	assert.Empty(t, heir.Events())
	assert.Empty(t, heir.Deliveries())
	receiver := cluster.NewReceiver()
	endpoint := heir.CreateEndpoint(receiver.URL)
	root.Publish("invoice.paid", `{}`)
	assert.NoError(t, receiver.Wait(1)[0].Verify(endpoint.Secret))
	assert.Len(t, heir.Events(), 1)
	assert.Len(t, failing.Requests(), stopped)
}

// publishTo makes an endpoint and an event for it, as arguments for WaitForAttempts.
func publishTo(api *harness.Client, url string) (harness.Event, harness.Endpoint, int) {
	endpoint := api.CreateEndpoint(url)
	return api.Publish("invoice.paid", `{}`), endpoint, 2
}
