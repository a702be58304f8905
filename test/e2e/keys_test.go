package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTheAPINeedsAKey(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API()
	anonymous := root.WithHeader("Authorization", "")

	anonymous.Get("/v1/events").ExpectProblem(http.StatusUnauthorized)
	root.WithKey(harness.RootKey + "x").Get("/v1/events").ExpectProblem(http.StatusUnauthorized)
	root.WithKey(root.IssueKey("acme", "test", "owner").Key + "x").Get("/v1/events").ExpectProblem(http.StatusUnauthorized)
	anonymous.Get("/healthz").Expect(http.StatusOK)
}

func TestTheRootKeyMustNameAnOrgAndModeToWrite(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API()
	event := harness.EventBody("invoice.paid", `{}`)

	assert.Contains(t, root.In("", "test").Post("/v1/events", event).ExpectProblem(http.StatusBadRequest).Detail, "Hooklog-Org")
	assert.Contains(t, root.In("acme", "").Post("/v1/events", event).ExpectProblem(http.StatusBadRequest).Detail, "Hooklog-Mode")
}

func TestEachRoleMayDoItsOwnWorkAndNoMore(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	type statuses struct{ read, publish, createEndpoint, replay, issueKey int }
	for role, want := range map[string]statuses{
		"owner":     {200, 201, 201, 202, 201},
		"publisher": {403, 201, 403, 403, 403},
		"admin":     {200, 403, 201, 202, 403},
		"member":    {200, 403, 403, 403, 403},
	} {
		t.Run(role, func(t *testing.T) {
			cluster := shared.Subtest(t)
			root, url := cluster.API(), cluster.NewReceiver().URL
			event := deliverOne(root, url).Event
			api := root.WithKey(root.IssueKey(cluster.Org, "test", role).Key)

			assert.Equal(t, want, statuses{
				read:           api.Get("/v1/events").Status,
				publish:        api.Post("/v1/events", harness.EventBody("invoice.paid", `{}`)).Status,
				createEndpoint: api.Post("/v1/webhook_endpoints", harness.Object{"url": url}).Status,
				replay:         api.Post("/v1/events/"+event+"/replay", `{}`).Status,
				issueKey:       api.Post("/v1/keys", harness.Object{"org": cluster.Org, "mode": "test", "role": "member"}).Status,
			})
		})
	}
}

func TestAKeySeesNothingOfAnotherOrgOrMode(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	root := cluster.API()
	delivery := deliverOne(root, cluster.NewReceiver().URL)
	insider := root.WithKey(root.IssueKey("acme", "test", "owner").Key)
	outsiders := []*harness.Client{
		root.WithKey(root.IssueKey("globex", "test", "owner").Key),
		root.WithKey(root.IssueKey("acme", "live", "owner").Key),
	}

	for list, id := range map[string]string{
		"/v1/events":             delivery.Event,
		"/v1/webhook_endpoints":  delivery.Endpoint,
		"/v1/webhook_deliveries": delivery.ID,
	} {
		insider.Get(list + "/" + id).Expect(http.StatusOK)
		for _, outsider := range outsiders {
			outsider.Get(list + "/" + id).ExpectProblem(http.StatusNotFound)
			assert.Empty(t, harness.List[harness.Object](outsider, list))
			assert.NotContains(t, string(outsider.In("acme", "test").Get(list).Body), id, "headers must not widen a key")
		}
	}
	for _, outsider := range outsiders {
		outsider.Post("/v1/events/"+delivery.Event+"/replay", `{}`).ExpectProblem(http.StatusNotFound)
	}
}

func TestAKeyBoundToNoOrgNamesOneInAHeader(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API()
	api := root.WithKey(root.IssueKey("", "live", "publisher").Key)

	api.Post("/v1/events", harness.EventBody("invoice.paid", `{}`)).ExpectProblem(http.StatusBadRequest)
	event := api.In("globex", "").Publish("invoice.paid", `{}`)

	assert.Equal(t, "globex", event.Org)
	assert.True(t, event.Livemode)
}

func TestAnOwnerCannotIssueAKeyWiderThanItself(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API()
	owner := root.WithKey(root.IssueKey("acme", "test", "owner").Key)

	owner.Post("/v1/keys", `{"org":"globex","mode":"test","role":"member"}`).ExpectProblem(http.StatusForbidden)
	owner.Post("/v1/keys", `{"org":"acme","mode":"live","role":"member"}`).ExpectProblem(http.StatusForbidden)
}

func TestAKeyShowsItsModeAndIsShownOnce(t *testing.T) {
	t.Parallel()
	root := harness.Start(t).API().In("", "")

	for _, mode := range []string{"test", "live"} {
		key := root.IssueKey("acme", mode, "member")
		assert.Regexp(t, "^sk_"+mode+"_", key.Key)
		listing := string(root.Get("/v1/keys").Expect(http.StatusOK).Body)
		assert.Contains(t, listing, key.ID)
		assert.NotContains(t, listing, key.Key)
	}
}

func TestARevokedKeyStopsWorkingOnEveryNodeWithinASecond(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes := cluster.StartNodes(2)
	key := cluster.API().IssueKey("acme", "test", "member")
	for _, node := range nodes {
		node.API().WithKey(key.Key).Get("/v1/events").Expect(http.StatusOK)
	}

	revocation := cluster.API().Do(http.MethodDelete, "/v1/keys/"+key.ID, nil)
	require.Less(t, revocation.Status, http.StatusMultipleChoices, "%s", revocation)
	deadline := time.Now().Add(time.Second)

	for _, node := range nodes {
		harness.WaitFor(t, "the key to be refused", func() bool {
			// Judging by when it was sent keeps a slow answer from failing the test.
			sentInTime := time.Now().Before(deadline)
			refused := node.API().WithKey(key.Key).Get("/v1/events").Status == http.StatusUnauthorized
			require.True(t, refused || sentInTime, "the key still works after a second")
			return refused
		})
	}
}
