package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

var deliveriesUnderOldSnapshot = flag.Int("old-snapshot-deliveries", 20_000, "how many deliveries to make while a transaction is open")

// The measure is the index entries and rows that Postgres reads, which a busy machine does not change.
func TestAnOpenTransactionNeitherStallsDeliveriesNorMakesThemDearer(t *testing.T) {
	t.Parallel()
	const endpoints, rounds = 10, 10
	events := *deliveriesUnderOldSnapshot / endpoints / rounds
	// A server of its own, since the transaction holds back every database's vacuum.
	cluster := harness.NewOn(t, harness.OwnerURL(harness.StartPostgres(t).Address()))
	api, db := cluster.StartNode().API(), cluster.SQL()
	var received atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { received.Add(1) }))
	t.Cleanup(receiver.Close)
	for range endpoints {
		api.CreateEndpoint(receiver.URL)
	}
	unrelated := cluster.SQL()
	unrelated.Exec(`BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TEMPORARY TABLE unrelated AS SELECT 1`)
	defer unrelated.Exec(`ROLLBACK`)

	var reads []int
	for round, total := 1, 0; round <= rounds; round++ {
		publishOnceAvailable(t, api, fmt.Sprint("round ", round))
		api.PublishMany("invoice.paid", events/2-1)
		db.Exec(`SELECT hooklog.emit($1, 'test', 'invoice.paid', '{}') FROM generate_series(1, $2::integer)`, cluster.Org, events-events/2)
		harness.WaitFor(t, "a round of deliveries", func() bool { return received.Load() >= int64(round*events*endpoints) })

		// A session reports its counts as it ends.
		db.Exec(`SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE application_name = 'hooklog'`)
		now := harness.Value[int](db, `SELECT ((SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE schemaname = 'hooklog')
			+ (SELECT sum(seq_tup_read) FROM pg_stat_user_tables WHERE schemaname = 'hooklog'))::bigint`)
		reads, total = append(reads, now-total), now
	}

	t.Log("entries read in each round:", reads)
	early, late := reads[0]+reads[1], reads[rounds-2]+reads[rounds-1]
	assert.Positive(t, early)
	assert.Less(t, late, 3*early, "walking the dead rows would make it nine times as many")
}
