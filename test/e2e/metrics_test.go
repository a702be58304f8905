package e2e

import (
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestMetricsCountWhatHappenedWithAFixedSetOfSeries(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t)) // behind a pooler nothing listens
	api := cluster.StartNode().API()
	before := scrapeUntil(t, api, map[string]float64{"hooklog_dispatchers": 1, "hooklog_listener_up": 1, "hooklog_ready": 1})

	api.CreateEndpoint(cluster.NewReceiver(harness.Status(500), harness.OK).URL)
	api.CreateEndpoint(cluster.NewReceiver(harness.Status(400)).URL, harness.Object{"enabled_events": []string{"one.off"}})
	api.Publish("one.off", `{}`)
	api.PublishMany("invoice.paid", 3)
	api.Post("/v1/events", `{"type":"no spaces","data":{}}`).Expect(http.StatusUnprocessableEntity)
	cluster.SQL().Emit("invoice.paid", `{}`)

	after := scrapeUntil(t, api, map[string]float64{
		`hooklog_publish_requests_total{outcome="accepted"}`: 2,
		`hooklog_publish_requests_total{outcome="refused"}`:  1,
		`hooklog_publish_duration_seconds_count`:             2,
		`hooklog_events_total{source="rest"}`:                4,
		`hooklog_events_total{source="sql"}`:                 1,
		`hooklog_events_total{source="hooklog"}`:             1, // the report of the failed delivery
		`hooklog_intake_delay_seconds_count`:                 1,
		`hooklog_attempts_total{outcome="succeeded"}`:        5,
		`hooklog_attempts_total{outcome="retried"}`:          1,
		`hooklog_attempts_total{outcome="failed"}`:           1,
		`hooklog_attempt_duration_seconds_count`:             7,
		`hooklog_delivery_delay_seconds_count`:               6,
	})
	assert.ElementsMatch(t, slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	assert.Positive(t, after["hooklog_publish_duration_seconds_sum"])
	assert.Positive(t, after["hooklog_append_duration_seconds_sum"])

	t.Run("the alert rules and the manual name just what exists", func(t *testing.T) {
		series := strings.Join(slices.Collect(maps.Keys(after)), "\n") + "\n"
		rules, err := os.ReadFile("../../docs/alerts.yml")
		require.NoError(t, err)
		selectors := regexp.MustCompile(`(hooklog_\w+)(?:\{(\w+)!?=~?"([^"]+)"\})?`).FindAllStringSubmatch(string(rules), -1)
		require.NotEmpty(t, selectors)
		for _, selector := range selectors {
			switch name, label, values := selector[1], selector[2], selector[3]; {
			case name == "hooklog_report": // the schema
			case label == "":
				assert.Regexp(t, `(?m)^`+name+`(\{|$)`, series)
			default:
				for value := range strings.SplitSeq(values, "|") {
					assert.Contains(t, after, name+`{`+label+`="`+value+`"}`)
				}
			}
		}

		manual, err := os.ReadFile("../../docs/operating.md")
		require.NoError(t, err)
		for _, family := range regexp.MustCompile(`# TYPE (hooklog_\w+)`).FindAllStringSubmatch(string(api.Get("/metrics").Body), -1) {
			assert.True(t, strings.Contains(string(manual), "`"+family[1]+"`"), "docs/operating.md lacks %s", family[1])
		}
	})
}

func TestBacklogGaugesSayWhoseTurnItIs(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_ROLES": "api", "HOOKLOG_RETRY_INITIAL": "1h"})
	api := cluster.API()
	api.CreateEndpoint(cluster.NewReceiver().URL)
	api.CreateEndpoint(cluster.NewReceiver(harness.Status(500)).URL)
	paused := api.CreateEndpoint(cluster.NewReceiver().URL)
	api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+paused.ID, `{"status":"paused"}`).Expect(http.StatusOK)
	began := time.Now()
	api.PublishMany("invoice.paid", 3)
	rejectIntakeRow(t, cluster)

	unsent := scrapeUntil(t, api, map[string]float64{
		`hooklog_backlog_deliveries{state="ready"}`: 6, `hooklog_backlog_deliveries{state="held"}`: 3,
		`hooklog_endpoints{status="enabled"}`: 2, `hooklog_endpoints{status="paused"}`: 1,
		`hooklog_intake_events{state="rejected"}`: 1, `hooklog_intake_events{state="waiting"}`: 0, `hooklog_intake_oldest_seconds`: 0,
		`hooklog_nodes`: 1, `hooklog_dispatchers`: 0,
	})
	assert.Positive(t, unsent[`hooklog_backlog_oldest_seconds{state="ready"}`])
	assert.Less(t, unsent[`hooklog_backlog_oldest_seconds{state="ready"}`], time.Since(began).Seconds()+1)

	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": ""})
	scrapeUntil(t, api, map[string]float64{
		`hooklog_backlog_deliveries{state="ready"}`: 0, `hooklog_backlog_oldest_seconds{state="ready"}`: 0,
		`hooklog_backlog_deliveries{state="retrying"}`: 3, `hooklog_backlog_deliveries{state="held"}`: 3,
	})
}

func TestASlowCountHoldsUpNoScrapeAndIsNotSoonRepeated(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_ROLES": "api"})
	api, blocker := cluster.API(), cluster.SQL()
	const countedAt = "hooklog_counted_timestamp_seconds"

	blocker.Exec(`BEGIN; LOCK hooklog.schedule`) // stands for a schedule that takes seconds to read
	for range 3 {
		during := scrapeMetrics(t, api)
		assert.Contains(t, during, "hooklog_ready")
		assert.NotContains(t, during, countedAt)
	}
	assert.Equal(t, 1, harness.Value[int](blocker, `SELECT count(*) FROM pg_locks WHERE relation = 'hooklog.schedule'::regclass AND NOT granted
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`), "counts under way")
	blocker.Exec(`COMMIT`)

	first := scrapeUntil(t, api, map[string]float64{"hooklog_nodes": 1})[countedAt]
	for began := time.Now(); time.Since(began) < 2*time.Second; time.Sleep(200 * time.Millisecond) { // past the rest after a quick count
		require.Equal(t, first, scrapeMetrics(t, api)[countedAt])
	}
}

func TestMetricsTakeTheRootKeyExceptOnTheirOwnAddress(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_METRICS_LISTEN": "127.0.0.1:0"})
	api := cluster.API()
	api.WithHeader("Authorization", "").Get("/metrics").ExpectProblem(http.StatusUnauthorized)
	api.WithKey(api.IssueKey("acme", "live", "owner").Key).Get("/metrics").ExpectProblem(http.StatusForbidden)

	address := regexp.MustCompile(`"address":"([^"]+)".*"serving metrics"`).FindStringSubmatch(cluster.Node().Stderr())[1]
	get := func(path string, status int) string {
		response, err := http.Get("http://" + address + path)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, status, response.StatusCode, path)
		return string(body)
	}
	assert.Contains(t, get("/metrics", http.StatusOK), "\nhooklog_ready 1\n")
	get("/healthz", http.StatusOK)
	get("/readyz", http.StatusOK)
	get("/v1/events", http.StatusNotFound)
	get("/openapi.json", http.StatusNotFound)
}

// scrapeMetrics returns Hooklog's own series.
func scrapeMetrics(t *testing.T, api *harness.Client) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for _, sample := range metricSample.FindAllStringSubmatch(string(api.Get("/metrics").Expect(http.StatusOK).Body), -1) {
		value, err := strconv.ParseFloat(sample[2], 64)
		require.NoError(t, err)
		series[sample[1]] = value
	}
	return series
}

var metricSample = regexp.MustCompile(`(?m)^(hooklog_.*) (\S+)$`)

// scrapeUntil returns the first scrape with the wanted values. It outwaits the rest that follows a count on a busy machine.
func scrapeUntil(t *testing.T, api *harness.Client, want map[string]float64) map[string]float64 {
	t.Helper()
	for deadline := time.Now().Add(3 * harness.Patience); ; time.Sleep(200 * time.Millisecond) {
		series := scrapeMetrics(t, api)
		got := maps.Clone(series)
		maps.DeleteFunc(got, func(name string, _ float64) bool { _, wanted := want[name]; return !wanted })
		if maps.Equal(want, got) || time.Now().After(deadline) {
			require.Equal(t, want, got)
			return series
		}
	}
}

// rejectIntakeRow writes to the intake without emit, and waits for a node to set the row aside.
func rejectIntakeRow(t *testing.T, cluster *harness.Cluster) {
	t.Helper()
	db := cluster.SQL()
	db.Exec(`INSERT INTO hooklog.intake (id, org, mode, type, data) VALUES (hooklog.new_event_id(), 'acme', 'test', 'invoice.paid', 'not JSON')`)
	harness.WaitFor(t, "the row to be rejected", func() bool {
		return harness.Value[bool](db, `SELECT EXISTS (SELECT FROM hooklog.intake WHERE rejected IS NOT NULL)`)
	})
}
