package e2e

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// requirePublishingUnavailable requires a 503 that asks for a retry.
func requirePublishingUnavailable(t *testing.T, api *harness.Client) {
	t.Helper()
	response := api.Post("/v1/events", harness.EventBody("invoice.refused", `{}`))
	response.ExpectProblem(http.StatusServiceUnavailable)
	assert.NotEmpty(t, response.Header.Get("Retry-After"))
}

// publishOnceAvailable retries after each 503, as a publisher should.
func publishOnceAvailable(t *testing.T, api *harness.Client, key string) harness.Event {
	t.Helper()
	var response *harness.Response
	harness.WaitFor(t, "publishing to recover", func() bool {
		response = api.WithHeader("Idempotency-Key", key).Post("/v1/events", harness.EventBody("invoice.paid", `{}`))
		return response.Status != http.StatusServiceUnavailable
	})
	return harness.Decode[harness.Event](response.Expect(http.StatusCreated))
}

func TestPublishingIsRefusedWhileTheDatabaseTakesNoWritesAndAllRecovers(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	link := harness.NewLink(t, postgres.Address)
	cluster := harness.NewOn(t, harness.OwnerURL(link.Address()))
	api := cluster.StartNode().API()
	endSessions := func() {
		postgres.Admin(`SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE usename = 'app'`)
	}
	receiver := cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)

	for _, fault := range []struct {
		code       string
		begin, end func()
	}{
		{"database_unavailable", postgres.Crash, postgres.Start},
		{
			"database_read_only",
			func() { postgres.Admin(`ALTER DATABASE app SET default_transaction_read_only = on`); endSessions() },
			func() { postgres.Admin(`ALTER DATABASE app RESET default_transaction_read_only`) },
		},
		{
			"database_full", // a trigger raises what Postgres does when it cannot extend a file
			func() {
				cluster.SQL().Exec(`
					CREATE FUNCTION hooklog.full() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
					CREATE TRIGGER disk_full BEFORE INSERT ON hooklog.heads EXECUTE FUNCTION hooklog.full()`)
			},
			func() { cluster.SQL().Exec(`DROP FUNCTION hooklog.full CASCADE`) },
		},
	} {
		// One request is answered during the fault, so that its outcome has to wait.
		answer := make(chan struct{})
		receiver.Script(harness.HoldUntil(answer))
		before := publishOnceAvailable(t, api, "before "+fault.code)
		receiver.WaitForEvent(before.ID)

		fault.begin()
		close(answer)
		harness.WaitFor(t, "readiness to say "+fault.code, func() bool {
			requirePublishingUnavailable(t, api)
			ready := api.Get("/readyz")
			return ready.Status != http.StatusOK && ready.ExpectProblem(http.StatusServiceUnavailable).Code == fault.code
		})
		api.Get("/healthz").Expect(http.StatusOK)
		fault.end()

		receiver.WaitForEvent(cluster.SQL().Emit("invoice.paid", `{}`))
		receiver.WaitForEvent(publishOnceAvailable(t, api, "after "+fault.code).ID)
		harness.WaitFor(t, "readiness", func() bool { return api.Get("/readyz").Status == http.StatusOK })
		assert.Equal(t, "succeeded", api.WaitForOutcome(before, endpoint).Status, fault.code)
	}
	assert.Empty(t, api.Events("types=invoice.refused"))
	requireGapless(t, api.Events())
}

func TestANodeStopsWhileTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	postgres := harness.StartPostgres(t)
	cluster := harness.NewOn(t, harness.OwnerURL(harness.NewLink(t, postgres.Address).Address()), harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "2s"})
	busy := cluster.StartNode()
	idle := cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api"})
	receiver := cluster.NewReceiver(harness.Hang, harness.OK)
	endpoint := busy.API().CreateEndpoint(receiver.URL)
	event := busy.API().Publish("invoice.paid", `{}`)
	receiver.Wait(1)

	postgres.Crash()
	busy.BeginStop()
	idle.Stop()
	assert.Contains(t, busy.ExpectExit(1).Stderr(), "will be sent again")

	postgres.Start()
	busy.Restart()
	assert.Equal(t, "succeeded", busy.API().WaitForOutcome(event, endpoint).Status)
}

func TestSilentlyDroppedConnectionsAreReplacedAndSlowOnesKept(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	link, throughLink := linkToDatabase(t, cluster)
	node := cluster.StartNode(throughLink)
	api, db, receiver := node.API(), cluster.SQL(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	const noticed = "went silent"

	db.Exec(`CREATE FUNCTION hooklog.dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(4); RETURN NULL; END';
		CREATE TRIGGER dawdle BEFORE INSERT ON hooklog.events EXECUTE FUNCTION hooklog.dawdle()`)
	api.Publish("invoice.paid", `{}`)
	db.Exec(`DROP FUNCTION hooklog.dawdle CASCADE`)
	api.WaitUntilSettled()
	require.NotContains(t, node.Stderr(), noticed)

	link.Silence()
	silenced := time.Now()
	receiver.WaitForEvent(publishOnceAvailable(t, api, "after").ID)
	receiver.WaitForEvent(db.Emit("invoice.paid", `{}`))
	assert.Less(t, time.Since(silenced), 14*time.Second, "sooner than any timeout")
	assert.Contains(t, node.Stderr(), noticed)
	assert.Len(t, api.Events(), 3)
}

func TestCutConnectionsNeverLogAPublishTwice(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	link, throughLink := linkToDatabase(t, cluster)
	api := cluster.StartNode(throughLink).API()

	const publishers, each = 8, 60
	var mu sync.Mutex
	var accepted []string
	var load sync.WaitGroup
	for publisher := range publishers {
		load.Go(func() {
			for n := range each {
				if publisher == 0 && n%5 == 0 {
					link.Cut()
				}
				event, err := api.TryPublish("invoice.paid", `{}`)
				if err != nil {
					assert.ErrorContains(t, err, "answered 503")
					continue
				}
				mu.Lock()
				accepted = append(accepted, event.ID)
				mu.Unlock()
			}
		})
	}
	load.Wait()

	events := api.Events()
	require.NotEmpty(t, accepted)
	assert.Subset(t, harness.IDs(events), accepted)
	assert.Equal(t, len(events), harness.Value[int](cluster.SQL(), `SELECT count(DISTINCT id) FROM hooklog.events`))
	requireGapless(t, events)
}
