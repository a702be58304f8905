package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestMigrateLetsAnApplicationEmitBeforeAnyNodeHasRun(t *testing.T) {
	t.Parallel()
	cluster := migrated(t)
	id := cluster.SQL().Emit("invoice.paid", `{}`)

	cluster.Run("migrate").ExpectExit(0) // a second run loses nothing

	assert.Equal(t, 1, cluster.StartNode().API().WaitForEvent(id).Sequence)
}

func TestServeWorksOnTheSQLThatMigratePrints(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	db := cluster.SQL()

	script := cluster.Run("migrate", "--print").ExpectExit(0).Stdout()
	assert.Contains(t, cluster.RunWith(nil, "migrate", "--after", "1").ExpectExit(1).Stderr(), "--print")
	require.True(t, harness.Value[bool](db, `SELECT to_regnamespace('hooklog') IS NULL`), "printing changed the database")
	db.Exec(script)
	beforeServing := db.Emit("invoice.paid", `{}`)

	api, receiver := cluster.StartNode().API(), cluster.NewReceiver()
	api.WaitForEvent(beforeServing)
	endpoint := api.CreateEndpoint(receiver.URL)
	assert.NoError(t, receiver.WaitForEvent(db.Emit("invoice.paid", `{}`)).Verify(endpoint.Secret))
}

func TestNodesThatStartTogetherOnAnEmptyDatabaseAllWork(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)

	nodes := cluster.StartNodes(3)

	// Every node makes a secret, and must be able to use any other's.
	secrets := map[*harness.Receiver]string{}
	for _, node := range nodes {
		receiver := cluster.NewReceiver()
		secrets[receiver] = node.API().CreateEndpoint(receiver.URL).Secret
	}
	for _, node := range nodes {
		event := node.API().Publish("invoice.paid", `{}`)
		for receiver, secret := range secrets {
			assert.NoError(t, receiver.WaitForEvent(event.ID).Verify(secret))
		}
	}
}

func TestMigrateWaitsItsTurnWhateverTheDatabasesTimeouts(t *testing.T) {
	t.Parallel()
	cluster := migrated(t)
	other, db := cluster.SQL(), cluster.SQL()
	other.Exec(`SELECT pg_advisory_lock(1752132715, 0)`)
	alterThisDatabase(db, "SET lock_timeout = '100ms'")

	migrate := cluster.RunWith(nil, "migrate")
	harness.WaitFor(t, "migrate to outwait the timeout", func() bool {
		return db.Exec(`SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event = 'advisory' AND query_start < now() - interval '500ms'`) == 1
	})
	other.Exec(`SELECT pg_advisory_unlock_all()`)
	migrate.ExpectExit(0)
}
