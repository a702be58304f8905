package e2e

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// foundInDump lists those of the texts that pg_dump's output holds, plainly or as bytea.
func foundInDump(t *testing.T, cluster *harness.Cluster, texts ...string) []string {
	t.Helper()
	dump := harness.RunPostgresProgram(t, "pg_dump", cluster.DatabaseURL)
	return slices.DeleteFunc(texts, func(text string) bool {
		return !strings.Contains(dump, text) && !strings.Contains(dump, hex.EncodeToString([]byte(text)))
	})
}

func erasePayload(api *harness.Client, id string) *harness.Response {
	return api.Do(http.MethodDelete, "/v1/events/"+id+"/data", nil)
}

func auditedTimes(api *harness.Client, action string) (count int) {
	for _, entry := range harness.List[struct{ Action string }](api, "/v1/audit_entries") {
		if entry.Action == action {
			count++
		}
	}
	return count
}

func TestAnErasedPayloadLeavesEveryTableAndIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	const secret, data = "person-to-forget", `{"id":"person-to-forget"}`
	cluster := harness.New(t, noRetries, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "2m"})
	nodes := startSharingPair(t, cluster)
	api, other := nodes[0].API(), nodes[1].API()
	earlier := api.Publish("invoice.paid", `{}`)

	// The payload gets into a success, a retry, a dead letter, an answer that is not HTTP, an attempt under way and a filter.
	release := make(chan struct{})
	echoes, fails, rejects := cluster.NewReceiver(harness.Body(200, data)), cluster.NewReceiver(harness.Body(500, data)), cluster.NewReceiver(harness.Body(400, data))
	garbles := cluster.NewReceiver(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = conn.Write([]byte(data + "\r\n\r\n"))
			_ = conn.Close()
		}
	})
	slow := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			harness.Body(500, data)(w, r)
		case <-r.Context().Done():
		}
	})
	idle := cluster.NewReceiver()
	succeeded, retrying, dead, garbled := api.CreateEndpoint(echoes.URL), api.CreateEndpoint(fails.URL), api.CreateEndpoint(rejects.URL), api.CreateEndpoint(garbles.URL)
	underWay, paused := api.CreateEndpoint(slow.URL), api.CreateEndpoint(idle.URL, harness.Object{"status": "paused", "ordered": true})
	filtered := api.CreateEndpoint(idle.URL, harness.Object{"filter": "data.object[data.object.id] == 1"})
	publish := func() *harness.Response {
		return api.WithHeader("Idempotency-Key", "once").Post("/v1/events", harness.EventBody("person.added", data)).Expect(http.StatusCreated)
	}
	event := harness.Decode[harness.Event](publish())
	for _, endpoint := range []harness.Endpoint{succeeded, retrying, dead, garbled} {
		api.WaitForAttempts(event, endpoint, 1)
	}
	api.WaitForOutcome(event, filtered)
	slow.Wait(1)
	kept := api.In("globex", "test").Publish("person.added", `{"id":"person-to-keep"}`)
	require.NotEmpty(t, foundInDump(t, cluster, secret))

	erasePayload(api.WithKey(api.IssueKey("acme", "test", "admin").Key), event.ID).ExpectProblem(http.StatusForbidden)
	erasePayload(api, kept.ID).ExpectProblem(http.StatusNotFound)
	erased := harness.Decode[harness.Event](erasePayload(other.WithKey(api.IssueKey("acme", "test", "owner").Key), event.ID).Expect(http.StatusOK))
	close(release)
	api.WaitForAttempts(event, underWay, 1)

	assert.Equal(t, []any{event.ID, event.Sequence, "{}"}, []any{erased.ID, erased.Sequence, erased.Payload()})
	assert.Contains(t, erased.JSON, `"erased":true`)
	assert.Equal(t, erased, harness.Decode[harness.Event](erasePayload(api, event.ID).Expect(http.StatusOK)), "erasing again")
	assert.Equal(t, erased, harness.Decode[harness.Event](publish()), "publishing again")
	stream := api.Stream("starting_after=" + earlier.ID)
	harness.WaitFor(t, "the stream to catch up", func() bool { return len(stream.Messages()) > 0 })
	assert.Equal(t, erased.JSON, stream.Messages()[0].Data)
	check := func() {
		assert.Equal(t, []string{"person-to-keep"}, foundInDump(t, cluster, secret, "person-to-keep"))
		assert.Equal(t, erased, api.Event(event.ID))
		assert.Empty(t, api.Events("resource_id="+secret))
		assert.Equal(t, 1, auditedTimes(api, "event.erased"))
		assert.Equal(t, "succeeded", api.WaitForOutcome(event, succeeded).Status)
		for _, endpoint := range []harness.Endpoint{retrying, garbled, underWay, paused} {
			delivery := api.WaitForOutcome(event, endpoint)
			assert.Equal(t, "erased", delivery.FailureReason)
			assert.Equal(t, "erased", api.Post("/v1/webhook_deliveries/"+delivery.ID+"/redeliver", nil).ExpectProblem(http.StatusConflict).Code)
		}
		api.Post("/v1/events/"+event.ID+"/replay", nil).ExpectProblem(http.StatusConflict)
	}
	check()
	cluster.Run("rebuild", "--check").ExpectExit(0)
	cluster.Run("rebuild").ExpectExit(0)
	check()

	replay := api.Post("/v1/replays", harness.Object{"since": "2020-01-01", "only": "all", "types": []string{"person.*"}}).Expect(http.StatusAccepted)
	assert.Zero(t, harness.Decode[struct{ Total int }](replay).Total)
	setControls(api, paused, harness.Object{"status": "enabled"}).Expect(http.StatusOK)
	next := api.Publish("person.added", `{}`)
	idle.WaitForEvent(next.ID)
	assert.Equal(t, []string{next.ID}, idle.EventIDs())
}

func TestDeletingAnOrgErasesAllOfItsPayloadsWhereverTheyWait(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	traces := []string{"logged-in-test", "logged-in-live", "echoed-back", "set-aside", "committed-late"}
	api.PublishBatch(slices.Repeat([]string{harness.EventBody("person.added", `{"id":"logged-in-test"}`)}, 900)...) // several pages
	api.In("acme", "live").Publish("person.added", `{"id":"logged-in-live"}`)
	endpoint := api.CreateEndpoint(cluster.NewReceiver(harness.Body(200, "echoed-back")).URL)
	old := api.Publish("person.added", `{"n":1}`)
	api.WaitForOutcome(old, endpoint)
	api.In("globex", "test").Publish("person.added", `{"id":"of-another-org"}`)
	db.Exec(`INSERT INTO hooklog.intake (id, org, mode, type, data, rejected) VALUES ('evt_x', 'acme', 'test', 'a', 'set-aside', 'not JSON')`)
	require.Equal(t, traces[:4], foundInDump(t, cluster, slices.Clone(traces)...))
	db.Exec("BEGIN")
	late := db.Emit("person.added", `{"id":"committed-late"}`)

	api.Do(http.MethodDelete, "/v1/orgs/acme", nil).Expect(http.StatusOK)
	assert.Equal(t, "{}", api.Event(old.ID).Payload(), "hidden at once")
	cluster.Node().Restart() // the erasure carries on
	db.Exec("COMMIT")
	anew := api.WaitForEvent(db.Emit("person.added", `{"id":"of-the-new-org"}`))
	harness.WaitFor(t, "the erasure to end", func() bool { return auditedTimes(api, "org.erased") == 1 })

	cluster.Run("rebuild").ExpectExit(0)
	assert.Equal(t, []string{"of-another-org", "of-the-new-org"}, foundInDump(t, cluster, append(traces, "of-another-org", "of-the-new-org")...))
	assert.Equal(t, anew, api.Event(anew.ID))
	api.Get("/v1/events/" + late).ExpectProblem(http.StatusNotFound)

	api.Do(http.MethodDelete, "/v1/orgs/acme", nil).Expect(http.StatusOK)
	harness.WaitFor(t, "the second erasure to end", func() bool { return auditedTimes(api, "org.erased") == 2 })
	assert.Empty(t, foundInDump(t, cluster, "of-the-new-org"))
	api.Get("/v1/orgs/acme").ExpectProblem(http.StatusNotFound)
}
