package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
	"github.com/hooklog/hooklog/test/pgtest"
)

func TestNodesDeliverThroughATransactionPooler(t *testing.T) {
	t.Parallel()
	for name, direct := range map[string]bool{"alone": false, "with a direct URL": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database := pgtest.NewDatabase(t)
			settings := harness.Env{"HOOKLOG_DATABASE_URL": harness.StartPooler(t, database)}
			if direct {
				settings["HOOKLOG_DIRECT_DATABASE_URL"] = database
			}
			cluster := harness.NewOn(t, database, settings)
			nodes := cluster.StartNodes(2)
			receiver := cluster.NewReceiver()
			cluster.API().CreateEndpoint(receiver.URL)
			application := cluster.SQLAt(settings["HOOKLOG_DATABASE_URL"] + "&default_query_exec_mode=exec")

			var ids []string
			for i := range 20 {
				ids = append(ids, nodes[i%2].API().Publish("invoice.paid", `{}`).ID, application.Emit("invoice.paid", `{}`))
			}
			receiver.Wait(len(ids))
			cluster.API().WaitUntilSettled()

			assert.ElementsMatch(t, ids, receiver.EventIDs())
			requireGapless(t, cluster.API().Events())
			assert.Equal(t, !direct, strings.Contains(nodes[0].Stderr(), "set HOOKLOG_DIRECT_DATABASE_URL"), "whether it says why it polls")
		})
	}
}

func TestANodeWhoseListenConnectionGoesSilentPollsSaysSoAndReconnects(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	link, throughLink := linkToDatabase(t, cluster)
	node := cluster.StartNode(throughLink)
	db, receiver := cluster.SQL(), cluster.NewReceiver()
	node.API().CreateEndpoint(receiver.URL)
	waitForListeners := func(count int) {
		harness.WaitFor(t, "a LISTEN", func() bool {
			return count <= harness.Value[int](db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query ILIKE 'listen%'`)
		})
	}
	waitForListeners(1)

	link.SilenceListeners()
	silenced := time.Now()
	receiver.WaitForEvent(db.Emit("invoice.paid", `{}`))
	assert.NotContains(t, node.Stderr(), "did not arrive", "the event must not have waited for the reconnection")

	waitForListeners(2) // Postgres never hears that the first has gone
	assert.Less(t, time.Since(silenced), 30*time.Second)
	assert.Contains(t, node.Stderr(), "a test NOTIFY did not arrive")
}

func TestTheListenerOutlastsTheDatabasesIdleSessionTimeout(t *testing.T) {
	t.Parallel()
	cluster := harness.NewOn(t, pgtest.NewDatabase(t))
	db := cluster.SQL()
	alterThisDatabase(db, "SET idle_session_timeout = '2s'")
	node := cluster.StartNode()

	harness.WaitFor(t, "the listener to be idle for longer", func() bool {
		return db.Exec(`SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND query ILIKE 'listen%' AND state_change < now() - interval '3s'`) == 1
	})
	assert.NotContains(t, node.Stderr(), "lost the LISTEN connection")
}
