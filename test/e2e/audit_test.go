package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

type trailEntry struct {
	ID, Org, Actor, Action, Target string
	Details                        map[string]any
	CreatedAt                      time.Time `json:"created_at"`
}

// auditTrail reads the trail, oldest first.
func auditTrail(api *harness.Client) []trailEntry {
	return harness.List[trailEntry](api, "/v1/audit_entries?order=asc")
}

func trailActions(api *harness.Client) (actions []string) {
	for _, entry := range auditTrail(api) {
		actions = append(actions, entry.Action)
	}
	return actions
}

func TestTheAuditTrailSaysWhoDidWhatAndWhen(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	root, began := cluster.API(), time.Now()
	root.Do(http.MethodPut, "/v1/orgs/acme", `{"name":"Acme"}`).Expect(http.StatusOK)
	key := root.IssueKey("acme", "test", "admin")
	admin := root.WithKey(key.Key)

	endpoint := admin.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusBadRequest)).URL)
	path, event := "/v1/webhook_endpoints/"+endpoint.ID, root.Publish("invoice.paid", `{}`)
	delivery := admin.WaitForOutcome(event, endpoint)
	admin.Post(path+"/test", nil).Expect(http.StatusOK)
	admin.Do(http.MethodPatch, path, `{"status":"paused","headers":{"X-Token":"hidden-value"}}`).Expect(http.StatusOK)
	admin.Do(http.MethodPatch, path, `{"status":"asleep"}`).ExpectProblem(http.StatusUnprocessableEntity)
	admin.Post(path+"/roll_secret", nil).Expect(http.StatusOK)
	admin.Post("/v1/webhook_deliveries/"+delivery.ID+"/redeliver", nil).Expect(http.StatusAccepted)
	admin.Post("/v1/webhook_deliveries/"+delivery.ID+"/skip", nil).Expect(http.StatusOK)
	admin.Replay(event.ID)
	admin.Do(http.MethodDelete, path, nil).Expect(http.StatusOK)
	root.Do(http.MethodDelete, "/v1/keys/"+key.ID, nil).Expect(http.StatusOK)
	root.Do(http.MethodPut, "/v1/event_types/invoice.paid", `{}`).Expect(http.StatusOK)

	trail := auditTrail(root)
	var got [][3]string
	for _, entry := range trail {
		got = append(got, [3]string{entry.Actor, entry.Action, entry.Target})
		assert.WithinRange(t, entry.CreatedAt, began.Add(-time.Second), time.Now().Add(time.Second))
	}
	require.Equal(t, [][3]string{
		{"root", "org.created", "acme"},
		{"root", "key.created", key.ID},
		{key.ID, "webhook_endpoint.created", endpoint.ID},
		{key.ID, "webhook_endpoint.tested", endpoint.ID},
		{key.ID, "webhook_endpoint.updated", endpoint.ID},
		{key.ID, "webhook_endpoint.secret_rolled", endpoint.ID},
		{key.ID, "webhook_delivery.redelivered", delivery.ID},
		{key.ID, "webhook_delivery.skipped", delivery.ID},
		{key.ID, "event.replayed", event.ID},
		{key.ID, "webhook_endpoint.deleted", endpoint.ID},
		{"root", "key.revoked", key.ID},
	}, got)
	assert.Equal(t, []any{"headers", "status"}, trail[4].Details["fields"])
	assert.Contains(t, trailActions(root.In("", "")), "event_type.created")

	page := harness.GetPage[trailEntry](root, "/v1/audit_entries?limit=2&starting_after="+trail[5].ID)
	assert.Equal(t, []trailEntry{trail[4], trail[3]}, page.Data)
	assert.True(t, page.HasMore)

	cluster.Run("rebuild").ExpectExit(0)
	assert.Equal(t, trail, auditTrail(root))
}
