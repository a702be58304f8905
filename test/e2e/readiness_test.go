package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestReadinessSaysThatTheDatabaseIsDownUntilItIsBack(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	cluster := harness.NewOn(t, harness.OwnerURL(harness.NewLink(t, postgres.Address).Address()))
	api := cluster.StartNode().API()
	awaitReady(t, api)

	postgres.Crash()
	assert.NotContains(t, awaitUnready(t, api, "database_unavailable").Detail, "127.0.0.1")
	api.Get("/healthz").Expect(http.StatusOK)
	down := scrapeUntil(t, api, map[string]float64{"hooklog_ready": 0, "hooklog_listener_up": 0, `hooklog_publish_requests_total{outcome="failed"}`: 1})
	assert.NotContains(t, down, "hooklog_nodes", "what cannot be counted is left out, not zero")

	postgres.Start()
	awaitReady(t, api)
	scrapeUntil(t, api, map[string]float64{"hooklog_ready": 1, "hooklog_listener_up": 1, "hooklog_nodes": 1})
}

func TestReadinessSaysThatTheDatabaseIsReadOnlyUntilItIsNot(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t)) // a pooler's sessions would keep the setting
	api, admin := cluster.StartNode().API(), cluster.AdminSQL()

	alterThisDatabase(admin, "SET default_transaction_read_only = on")
	admin.Exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'hooklog'`)
	awaitUnready(t, api, "database_read_only")
	assert.Regexp(t, `problem +database +the database is read-only`, cluster.RunWith(nil, "doctor").ExpectExit(1).Stdout())

	alterThisDatabase(admin, "RESET default_transaction_read_only")
	awaitReady(t, api)
}

func TestReadinessSaysThatTheDiskIsFullUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, admin := cluster.API(), cluster.AdminSQL()

	// Postgres answers as it does with no room for an event or for a new table, and counts the latter.
	admin.Exec(`
		CREATE SEQUENCE trials;
		GRANT USAGE ON trials TO PUBLIC;
		CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE FUNCTION no_room_for_tables() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN PERFORM nextval('trials'); RAISE disk_full; END$$;
		CREATE TRIGGER no_room BEFORE INSERT ON hooklog.events EXECUTE FUNCTION no_room();
		CREATE EVENT TRIGGER no_room ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION no_room_for_tables()`)
	awaitUnready(t, api, "database_full")
	harness.WaitFor(t, "the node to try the disk again", func() bool {
		require.Equal(t, "database_full", api.Get("/readyz").ExpectProblem(http.StatusServiceUnavailable).Code)
		return harness.Value[bool](admin, `SELECT is_called FROM trials`)
	})
	expectFinding(t, cluster.RunWith(nil, "doctor").ExpectExit(1).Stdout(), "problem database", "disk is full", "hooklog prune")

	admin.Exec(`DROP FUNCTION no_room, no_room_for_tables CASCADE`)
	awaitReady(t, api)
}

func TestAStoppingNodeIsNotReadyButServesThroughItsStopDelay(t *testing.T) {
	t.Parallel()
	const delay = 8 * time.Second
	cluster := harness.Start(t, harness.Env{"HOOKLOG_STOP_DELAY": delay.String()})
	api, node, began := cluster.API(), cluster.Node(), time.Now()

	node.BeginStop()
	harness.WaitFor(t, "the node to be unready", func() bool { return api.Get("/readyz").Status != http.StatusOK })
	assert.Equal(t, "stopping", api.Get("/readyz").ExpectProblem(http.StatusServiceUnavailable).Code)
	api.Publish("invoice.paid", `{}`)

	node.ExpectExit(0)
	assert.GreaterOrEqual(t, time.Since(began), delay)
}

func TestADispatchOnlyNodeSendsAndServesJustHealthAndMetrics(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	api := cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api"}).API()
	worker := cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "dispatch"}).API()

	receiver := cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)

	scrapeUntil(t, worker, map[string]float64{`hooklog_attempts_total{outcome="succeeded"}`: 1})
	worker.Get("/healthz").Expect(http.StatusOK)
	worker.Get("/readyz").Expect(http.StatusOK)
	worker.WithHeader("Authorization", "").Get("/metrics").ExpectProblem(http.StatusUnauthorized)
	assert.Contains(t, worker.Post("/v1/events", harness.EventBody("invoice.paid", `{}`)).ExpectProblem(http.StatusNotFound).Detail, "HOOKLOG_ROLES")
	for _, path := range []string{"/", "/v1/events", "/openapi.json"} {
		worker.Get(path).ExpectProblem(http.StatusNotFound)
	}
}

// awaitUnready requires that a publish is refused, and waits for readiness to give the reason.
func awaitUnready(t *testing.T, api *harness.Client, code string) (problem harness.Problem) {
	t.Helper()
	api.Post("/v1/events", harness.EventBody("invoice.paid", `{}`)).ExpectProblem(http.StatusServiceUnavailable)
	harness.WaitFor(t, "readiness to say "+code, func() bool {
		problem = api.WithHeader("Authorization", "").Get("/readyz").ExpectProblem(http.StatusServiceUnavailable)
		return problem.Code == code
	})
	return problem
}

// awaitReady publishes only afterwards, as a load balancer would allow.
func awaitReady(t *testing.T, api *harness.Client) {
	t.Helper()
	harness.WaitFor(t, "the node to be ready", func() bool { return api.Get("/readyz").Status == http.StatusOK })
	api.Publish("invoice.paid", `{}`)
}

func alterThisDatabase(admin *harness.Conn, change string) {
	admin.Exec("ALTER DATABASE " + harness.Value[string](admin, `SELECT quote_ident(current_database())`) + " " + change)
}
