package e2e

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

func TestADumpWithWorkPendingCarriesOnInANewCluster(t *testing.T) {
	t.Parallel()
	old := harness.NewOn(t, harness.OwnerURL(harness.StartPostgres(t).Address()), harness.Env{"HOOKLOG_RETRY_MAX_INTERVAL": "1s"})
	api, db := old.StartNode().API(), old.SQL()
	receiver := old.NewReceiver(harness.OK, harness.Status(http.StatusServiceUnavailable))
	endpoint := api.CreateEndpoint(receiver.URL)
	delivered := api.Publish("invoice.paid", `{}`)
	api.WaitForOutcome(delivered, endpoint)
	retrying := api.WithHeader("Idempotency-Key", "once").Publish("invoice.paid", `{}`)
	api.WaitForAttempts(retrying, endpoint, 1)
	old.Node().Stop()
	// Transaction ids here run far ahead of the new cluster's.
	db.Exec(`SET synchronous_commit = off`)
	db.Exec(`DO 'BEGIN FOR i IN 1..5000 LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END'`)
	waiting := db.Emit("invoice.paid", `{}`)

	dump := filepath.Join(t.TempDir(), "hooklog.dump")
	restored := harness.NewOn(t, harness.OwnerURL(harness.StartPostgres(t).Address()))
	harness.RunPostgresProgram(t, "pg_dump", "--format=custom", "--file", dump, old.DatabaseURL)
	harness.RunPostgresProgram(t, "pg_restore", "--exit-on-error", "--no-owner", "--dbname", restored.DatabaseURL, dump)
	receiver.Script(harness.OK)
	before := len(receiver.Requests())
	api = restored.StartNode().API()

	api.WaitForEvent(waiting)
	emitted := api.WaitForEvent(restored.SQL().Emit("invoice.paid", `{}`))
	published := api.Publish("invoice.paid", `{}`)
	api.WaitUntilSettled()

	want := []string{retrying.ID, waiting, emitted.ID, published.ID}
	assert.ElementsMatch(t, want, receiver.EventIDs()[before:])
	assert.NoError(t, receiver.WaitForEvent(published.ID).Verify(endpoint.Secret))
	assert.Equal(t, want, harness.IDs(api.Events("starting_after="+delivered.ID)))
	assert.Equal(t, want, api.Stream("starting_after="+delivered.ID).Wait(len(want)))
	assert.Equal(t, retrying.ID, api.WithHeader("Idempotency-Key", "once").Publish("invoice.paid", `{}`).ID)
	requireGapless(t, api.Events())
}
