package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// inOrgsOf runs parallel subtests on one cluster, each in an org of its own.
func inOrgsOf(t *testing.T, shared *harness.Cluster) func(string, func(*testing.T, *harness.Cluster, *harness.Client)) {
	return func(name string, test func(*testing.T, *harness.Cluster, *harness.Client)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := shared.Subtest(t)
			test(t, cluster, cluster.API())
		})
	}
}

// startApart is a cluster whose API is on one node and whose sending is on another.
func startApart(t *testing.T, settings harness.Env) *harness.Cluster {
	cluster := harness.New(t, settings)
	cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api"})
	cluster.StartNode()
	return cluster
}

// endpointCondition is the part of an endpoint that an outage changes.
type endpointCondition struct {
	Status         string    `json:"status"`
	DisabledReason string    `json:"disabled_reason"`
	FailingSince   time.Time `json:"failing_since"`
	Circuit        string    `json:"circuit"`
}

func conditionOf(api *harness.Client, endpoint harness.Endpoint) endpointCondition {
	return harness.Decode[endpointCondition](api.Get("/v1/webhook_endpoints/" + endpoint.ID).Expect(http.StatusOK))
}

func awaitCircuit(t *testing.T, api *harness.Client, endpoint harness.Endpoint, state string) {
	t.Helper()
	harness.WaitFor(t, "the circuit to be "+state, func() bool { return conditionOf(api, endpoint).Circuit == state })
}

func awaitDisabled(t *testing.T, api *harness.Client, endpoint harness.Endpoint) endpointCondition {
	t.Helper()
	harness.WaitFor(t, "the endpoint to be disabled", func() bool { return conditionOf(api, endpoint).Status == "disabled" })
	return conditionOf(api, endpoint)
}

func switchTo(api *harness.Client, endpoint harness.Endpoint, status string) {
	api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+endpoint.ID, harness.Object{"status": status}).Expect(http.StatusOK)
}

// publishWhileDisabled makes events that the endpoint has no delivery for.
func publishWhileDisabled(api *harness.Client, endpoint harness.Endpoint, count int) []harness.Event {
	switchTo(api, endpoint, "disabled")
	defer switchTo(api, endpoint, "enabled")
	return api.PublishMany("invoice.paid", count)
}

type rangeReplay struct {
	ID      string   `json:"id"`
	Status  string   `json:"status"`
	Skipped []string `json:"skipped"`
	replayCounts
}

type replayCounts struct{ Total, Succeeded, Failed int }

// sinceEver is a replay of the whole log, with any further fields.
func sinceEver(fields ...harness.Object) harness.Object {
	body := harness.Object{"since": "2020-01-01"}
	for _, more := range fields {
		maps.Copy(body, more)
	}
	return body
}

func startRangeReplay(api *harness.Client, fields ...harness.Object) rangeReplay {
	return harness.Decode[rangeReplay](api.Post("/v1/replays", sinceEver(fields...)).Expect(http.StatusAccepted))
}

func dryRunTotal(api *harness.Client, fields ...harness.Object) int {
	body := sinceEver(append(fields, harness.Object{"dry_run": true})...)
	return harness.Decode[rangeReplay](api.Post("/v1/replays", body).Expect(http.StatusOK)).Total
}

func (r rangeReplay) read(api *harness.Client) rangeReplay {
	return harness.Decode[rangeReplay](api.Get("/v1/replays/" + r.ID).Expect(http.StatusOK))
}

func (r rangeReplay) cancel(api *harness.Client) rangeReplay {
	return harness.Decode[rangeReplay](api.Post("/v1/replays/"+r.ID+"/cancel", nil).Expect(http.StatusOK))
}

func (r rangeReplay) awaitTotal(t *testing.T, api *harness.Client, total int) {
	t.Helper()
	harness.WaitFor(t, "the replay to be queued", func() bool { return r.read(api).Total == total })
}

func (r rangeReplay) await(t *testing.T, api *harness.Client) replayCounts {
	t.Helper()
	harness.WaitFor(t, "the replay to complete", func() bool { return r.read(api).Status == "completed" })
	return r.read(api).replayCounts
}

// ownReports returns the data of the org's events of one type.
func ownReports(t *testing.T, api *harness.Client, eventType string) (reports []harness.Object) {
	t.Helper()
	for _, event := range api.Events("types=" + eventType) {
		var report harness.Object
		require.NoError(t, json.Unmarshal(event.Data.Object, &report))
		reports = append(reports, report)
	}
	return reports
}

// actorsOf returns who did an action, by the audit trail.
func actorsOf(api *harness.Client, action string) (actors []string) {
	for _, entry := range harness.List[struct{ Action, Actor string }](api, "/v1/audit_entries") {
		if entry.Action == action {
			actors = append(actors, entry.Actor)
		}
	}
	return actors
}

// sameEvents is assert.ElementsMatch for lists too long for it.
func sameEvents(t *testing.T, want []harness.Event, got []string) {
	t.Helper()
	require.Equal(t, len(want), len(got), "requests")
	require.True(t, slices.Equal(slices.Sorted(slices.Values(harness.IDs(want))), slices.Sorted(slices.Values(got))), "other events arrived")
}

// crowd answers 200 after a delay, and notes how many requests were under way as each came.
type crowd struct {
	delay time.Duration

	mu      sync.Mutex
	present int
	sizes   []int
}

func (c *crowd) reply(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	c.present++
	c.sizes = append(c.sizes, c.present)
	c.mu.Unlock()
	time.Sleep(c.delay)
	c.mu.Lock()
	c.present--
	c.mu.Unlock()
	harness.OK(w, r)
}

func (c *crowd) seen() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.sizes)
}
