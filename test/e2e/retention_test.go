package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// setClockAhead moves the clock of positions and schedules, but not now(), to some days from the real one.
func setClockAhead(db *harness.Conn, days int) {
	db.Exec(fmt.Sprintf(`CREATE OR REPLACE FUNCTION hooklog.clock() RETURNS bigint LANGUAGE sql VOLATILE
		RETURN (date_part('epoch', clock_timestamp()) * 1000000)::bigint + %d * 86400000000`, days))
}

// restartDaysAhead is downtime: the node prunes as it comes back.
func restartDaysAhead(cluster *harness.Cluster, days int) {
	cluster.Node().Stop()
	setClockAhead(cluster.SQL(), days)
	cluster.Node().Restart()
}

func outdatedPartitions(db *harness.Conn) []string {
	return harness.Column[string](db, `
		SELECT name::text FROM unnest('{events,attempts,steps,duplicates}'::text[]) AS parent, hooklog.days(parent)
		WHERE ends < hooklog.clock() - 30 * 86400000000`)
}

func rowsIn(db *harness.Conn, table string) int {
	return harness.Value[int](db, `SELECT count(*) FROM hooklog.`+table)
}

func waitForDetach(t *testing.T, db *harness.Conn, table string) {
	t.Helper()
	harness.WaitFor(t, "a partition of "+table+" to be detached", func() bool {
		return harness.Value[bool](db, `SELECT EXISTS (SELECT FROM pg_inherits WHERE inhdetachpending AND inhparent = $1::text::regclass)`, "hooklog."+table)
	})
}

type retainedReplay struct {
	ID, Status               string
	Total, Succeeded, Failed int
}

func replayEverything(api *harness.Client, endpoint harness.Endpoint) retainedReplay {
	return harness.Decode[retainedReplay](api.Post("/v1/replays",
		harness.Object{"since": "2000-01-01", "only": "all", "endpoint": endpoint.ID}).Expect(http.StatusAccepted))
}

func finishedReplay(t *testing.T, api *harness.Client, replay retainedReplay) retainedReplay {
	t.Helper()
	harness.WaitFor(t, "the replay to complete", func() bool {
		replay = harness.Decode[retainedReplay](api.Get("/v1/replays/" + replay.ID).Expect(http.StatusOK))
		return replay.Status == "completed"
	})
	return replay
}

func TestFinishedDataLeavesEveryTableAndTheRestOutlivesIt(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	healthy := api.CreateEndpoint(receiver.URL)
	refusing := api.CreateEndpoint(cluster.NewReceiver(harness.Status(http.StatusNotFound)).URL)
	paused := api.CreateEndpoint(cluster.NewReceiver().URL, harness.Object{"enabled_events": []string{"bulk.*"}})
	api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+paused.ID, harness.Object{"status": "paused"}).Expect(http.StatusOK)
	key := api.IssueKey("acme", "test", "member")

	const emitOnce = `SELECT hooklog.emit('acme', 'test', 'invoice.paid', '{}', idempotency_key => 'once')`
	old := api.WaitForEvent(harness.Value[string](db, emitOnce))
	api.WaitForEvent(harness.Value[string](db, emitOnce))
	api.WaitForOutcome(old, healthy)
	failed := api.WaitForOutcome(old, refusing)
	replay := finishedReplay(t, api, replayEverything(api, healthy))
	api.Do(http.MethodDelete, "/v1/events/"+old.ID+"/data", nil).Expect(http.StatusOK)
	for _, endpoint := range []harness.Endpoint{healthy, refusing} {
		api.Do(http.MethodPatch, "/v1/webhook_endpoints/"+endpoint.ID, harness.Object{"enabled_events": []string{"invoice.*"}}).Expect(http.StatusOK)
	}
	last := slices.MaxFunc(api.PublishMany("bulk.made", 1500), func(a, b harness.Event) int { return a.Sequence - b.Sequence })
	emptied := []string{"events", "duplicates", "attempts", "steps", "schedule", "dead_letters", "replay_tallies", "traffic"}
	for _, table := range emptied {
		require.Positive(t, rowsIn(db, table), table)
	}
	answers := func() []string {
		return []string{api.Get("/v1/webhook_endpoints").String(), api.Get("/v1/audit_entries").String()}
	}
	before := answers()
	require.Regexp(t, `"failing_since":"`, before[0])

	cluster.Node().Stop()
	setClockAhead(db, 29)
	assert.Contains(t, cluster.Run("prune").ExpectExit(0).Stdout(), "0 partitions dropped")
	setClockAhead(db, 33)
	assert.Contains(t, cluster.Run("prune").ExpectExit(0).Stdout(), "1500 deliveries expired, 0 events kept")
	assert.Empty(t, outdatedPartitions(db))
	assert.Equal(t, []string{"expired"}, harness.Column[string](db, `SELECT DISTINCT terms->>'reason' FROM hooklog.steps`))
	cluster.Run("rebuild", "--check").ExpectExit(0)

	setClockAhead(db, 66)
	cluster.Run("prune").ExpectExit(0)
	for _, table := range emptied {
		assert.Zero(t, rowsIn(db, table), table)
	}
	assert.Equal(t, 1, rowsIn(db, `changes WHERE kind = 'log'`), "only the last checkpoint is needed")
	assert.Zero(t, rowsIn(db, `objects WHERE kind IN ('replay', 'erasure')`))

	cluster.Node().Restart()
	assert.Equal(t, before, answers())
	for _, gone := range []string{"events/" + old.ID, "webhook_deliveries/" + failed.ID, "replays/" + replay.ID} {
		api.Get("/v1/" + gone).ExpectProblem(http.StatusNotFound)
	}
	assert.Empty(t, api.WithKey(key.Key).Events())

	db.Exec(`DELETE FROM hooklog.objects; DELETE FROM hooklog.failing_endpoints`)
	cluster.Node().Stop()
	cluster.Run("rebuild").ExpectExit(0)
	cluster.Node().Restart()
	assert.Equal(t, before[0], answers()[0])
	next := api.Publish("invoice.paid", `{}`)
	assert.Equal(t, last.Sequence+1, next.Sequence)
	assert.NoError(t, receiver.WaitForEvent(next.ID).Verify(healthy.Secret))
}

func TestAStartAfterWeeksOfDowntimeDeliversWhatIsOwedAndPrunesTheRest(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	release := make(chan struct{})
	healthy, late := cluster.NewReceiver(), cluster.NewReceiver(retryAfter("3600"), harness.HoldUntil(release))
	healthyEndpoint := api.CreateEndpoint(healthy.URL)
	lateEndpoint := api.CreateEndpoint(late.URL, harness.Object{"enabled_events": []string{"invoice.*"}})
	retried, finished := api.Publish("invoice.paid", `{}`), api.Publish("customer.created", `{}`)
	api.WaitForAttempts(retried, lateEndpoint, 1)
	api.WaitForOutcome(retried, healthyEndpoint)
	api.WaitForOutcome(finished, healthyEndpoint)

	cluster.Node().Stop()
	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": "api"})
	neverTried := api.Publish("invoice.paid", `{}`)
	finishedLast := api.In("other", "test").Publish("customer.created", `{}`)
	cluster.Node().Stop()
	emitted := db.Emit("customer.created", `{}`)
	setClockAhead(db, 45)
	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": "api"})
	harness.WaitFor(t, "a node without dispatch to prune", func() bool { return rowsIn(db, "attempts") == 2 })
	api.WaitForEvent(emitted)
	assert.Equal(t, []string{retried.ID, neverTried.ID, emitted}, harness.IDs(api.Events()))
	api.In("other", "test").Get("/v1/events/" + finishedLast.ID).ExpectProblem(http.StatusNotFound)
	assert.Equal(t, "expired", api.Post("/v1/events/"+retried.ID+"/replay", harness.Object{}).ExpectProblem(http.StatusGone).Code)
	assert.Equal(t, "cursor_expired", api.Get("/v1/events/stream?starting_after="+retried.ID).ExpectProblem(http.StatusGone).Code)
	cluster.Run("rebuild", "--check").ExpectExit(0)

	close(release)
	cluster.Node().Stop()
	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": "api,dispatch"})
	assert.Equal(t, "2", late.Wait(3)[slices.Index(late.EventIDs()[1:], retried.ID)+1].Header.Get("Hooklog-Attempt"))
	api.WaitUntilSettled()
	assert.ElementsMatch(t, []string{retried.ID, retried.ID, neverTried.ID}, late.EventIDs())
	assert.ElementsMatch(t, []string{retried.ID, finished.ID, neverTried.ID, emitted}, healthy.EventIDs())
	cluster.Run("rebuild", "--check").ExpectExit(0)

	cluster.Run("prune").ExpectExit(0)
	assert.Empty(t, outdatedPartitions(db))
	assert.Equal(t, []string{emitted}, harness.IDs(api.Events("until=2999-01-01")))
	assert.Equal(t, 1, rowsIn(db, "attempts"), "today's attempts at old events left with them")
	assert.Equal(t, 2, api.In("other", "test").Publish("customer.created", `{}`).Sequence)
}

func TestALongReadOrAKilledPruneHoldsUpNoPublishingAndLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	healthy := api.CreateEndpoint(receiver.URL)
	refusing := api.CreateEndpoint(cluster.NewReceiver(harness.Body(http.StatusNotFound, "old excerpt"), harness.OK).URL)
	old := api.Publish("invoice.paid", `{}`)
	api.WaitForOutcome(old, healthy)
	failed := api.WaitForOutcome(old, refusing)

	readers := map[string]*harness.Conn{"events": cluster.SQL(), "attempts": cluster.SQL()}
	for table, reader := range readers {
		reader.Exec(`BEGIN; SELECT count(*) FROM hooklog.` + table)
	}
	setClockAhead(db, 40)
	for day, table := range []string{"events", "attempts"} {
		prune := cluster.Run("prune")
		waitForDetach(t, db, table)

		setClockAhead(db, 42+2*day) // so that publishing needs new partitions too
		harness.WaitFor(t, "an event on the new day", func() bool {
			receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)
			return rowsIn(db, `events WHERE position > hooklog.clock() - 86400000000`) > 0
		})
		receiver.WaitForEvent(db.Emit("invoice.paid", `{}`))
		api.Get("/v1/webhook_deliveries/" + failed.ID).ExpectProblem(http.StatusNotFound)
		assert.Empty(t, api.Deliveries("status=failed"))
		assert.Zero(t, harness.Value[int](db, `SELECT count(*) FROM hooklog_report.attempts WHERE response_body = 'old excerpt'`))

		prune.Signal(os.Kill)
		prune.ExitCode()
		db.Exec(`SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
			WHERE datname = current_database() AND query LIKE 'ALTER TABLE%DETACH%'`)
		cluster.Run("rebuild", "--check").ExpectExit(0)
		readers[table].Exec(`COMMIT`)
	}

	cluster.Run("prune").ExpectExit(0)
	assert.Empty(t, outdatedPartitions(db))
	assert.Zero(t, rowsIn(db, "dead_letters"))
	assert.Equal(t, 3, api.Events()[0].Sequence, "after the old event and the report of its failure")
}

func TestAReplayAcceptedBeforeAPruneSendsItsWholeRange(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)
	const count = 1100
	api.PublishMany("invoice.paid", count)
	api.WaitUntilSettled()

	restartDaysAhead(cluster, 20)
	earlier := finishedReplay(t, api, replayEverything(api, endpoint))
	cluster.Node().Stop()
	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": "api"})
	replay := replayEverything(api, endpoint)
	cluster.Node().Stop()
	setClockAhead(db, 40)
	assert.Contains(t, cluster.Run("prune").ExpectExit(0).Stdout(), fmt.Sprint(count, " events kept"))

	cluster.Node().Restart(harness.Env{"HOOKLOG_ROLES": "api,dispatch"})
	assert.Equal(t, retainedReplay{replay.ID, "completed", count, count, 0}, finishedReplay(t, api, replay))
	assert.Len(t, receiver.Requests(), 3*count)

	cluster.Run("prune").ExpectExit(0)
	assert.Zero(t, rowsIn(db, "attempts"))
	cluster.Run("rebuild", "--check").ExpectExit(0)
	assert.Equal(t, earlier, finishedReplay(t, api, earlier), "its counts outlive its attempts")
}

func TestADeliveryThatEndsDuringAPruneStillCountsInARebuild(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "5m"})
	api, db, reader := cluster.API(), cluster.SQL(), cluster.SQL()
	release := make(chan struct{})
	receiver := cluster.NewReceiver(harness.OK, harness.HoldUntil(release))
	endpoint := api.CreateEndpoint(receiver.URL)
	restartDaysAhead(cluster, 5)
	api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
	replay := replayEverything(api, endpoint)
	receiver.Wait(2)

	// The reader stops the prune at the first, empty day: after its checkpoint, and before the event's day.
	reader.Exec(`BEGIN; SELECT count(*) FROM hooklog.events`)
	setClockAhead(db, 45)
	prune := cluster.Run("prune")
	waitForDetach(t, db, "events")
	close(release)
	assert.Equal(t, 1, finishedReplay(t, api, replay).Succeeded)
	reader.Exec(`COMMIT`)

	assert.Contains(t, prune.ExpectExit(0).Stdout(), "1 events kept")
	cluster.Run("rebuild", "--check").ExpectExit(0)
	assert.Contains(t, cluster.Run("prune").ExpectExit(0).Stdout(), "0 events kept")
}

func TestPruneKeepsAsManyDaysAsTheNodesUnlessTold(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_RETENTION_DAYS": "90"})
	api := cluster.API()
	first := api.Publish("invoice.paid", `{}`)
	restartDaysAhead(cluster, 60)
	second := api.Publish("invoice.paid", `{}`)

	cluster.Run("prune").ExpectExit(0)
	for _, days := range []string{"0", "-1", "99999", "a month"} {
		for _, command := range []string{"prune", "serve"} {
			refused := cluster.RunWith(harness.Env{"HOOKLOG_RETENTION_DAYS": days}, command)
			assert.NotZero(t, refused.ExitCode())
			assert.Contains(t, refused.Stderr(), "HOOKLOG_RETENTION_DAYS")
		}
	}
	assert.Equal(t, []string{first.ID, second.ID}, harness.IDs(api.Events()))

	cluster.Run("prune", "--retention-days", "50").ExpectExit(0)
	assert.Equal(t, []string{second.ID}, harness.IDs(api.Events()))
}

func TestANodePrunesByItselfThroughATransactionPooler(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	cluster.StartNode(harness.Env{"HOOKLOG_DATABASE_URL": harness.StartPooler(t, cluster.DatabaseURL)})
	defer cluster.StopNodes() // while the pooler still runs
	api, db := cluster.API(), cluster.SQL()
	deliverOne(api, cluster.NewReceiver().URL)

	restartDaysAhead(cluster, 40)

	harness.WaitFor(t, "the old partitions to go", func() bool { return len(outdatedPartitions(db)) == 0 })
	assert.Empty(t, api.Events())
	assert.Equal(t, 2, api.Publish("invoice.paid", `{}`).Sequence)
}
