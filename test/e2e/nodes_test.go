package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// takeoverLimit is the documented time for a dead node's work to move.
const takeoverLimit = 15 * time.Second

// waitForLaneShares waits until so many nodes hold all 64 lanes, as evenly as can be.
func waitForLaneShares(t *testing.T, db *harness.Conn, nodes int) {
	t.Helper()
	harness.WaitFor(t, fmt.Sprintf("%d nodes to share the lanes", nodes), func() bool {
		shares := harness.Column[int](db, `SELECT count(*) FROM hooklog.leases WHERE lane < 64 GROUP BY node`)
		return len(shares) == nodes && slices.Max(shares)-slices.Min(shares) <= 1 &&
			harness.Value[int](db, `SELECT count(*) FROM hooklog.leases WHERE lane < 64`) == 64
	})
}

// deliveryIDsAt lists the delivery of each request, repeats included.
func deliveryIDsAt(receiver *harness.Receiver) (ids []string) {
	for _, request := range receiver.Requests() {
		ids = append(ids, request.Header.Get("Hooklog-Delivery-Id"))
	}
	return ids
}

// linkToDatabase returns a link to the cluster's database, and the settings of a node that uses it.
func linkToDatabase(t *testing.T, cluster *harness.Cluster) (*harness.Link, harness.Env) {
	t.Helper()
	database, err := url.Parse(cluster.DatabaseURL)
	require.NoError(t, err)
	link := harness.NewLink(t, func() string { return database.Host })
	t.Cleanup(cluster.StopNodes) // while they can still record what they have sent
	return link, harness.Env{
		"HOOKLOG_DATABASE_URL":        harness.URLAt(t, cluster.DatabaseURL, link.Address()),
		"HOOKLOG_DIRECT_DATABASE_URL": "",
	}
}

// Nine is the fewest for which shares that are rounded up leave a node with nothing.
func TestEachOfNineNodesGetsItsShare(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	cluster.StartNodes(8)
	waitForLaneShares(t, cluster.SQL(), 9)
}

func TestNodesRebalanceThroughARollingRestartWithNoRepeatAndNoRefusal(t *testing.T) {
	t.Parallel()
	const endpoints = 12
	cluster := harness.Start(t)
	db := cluster.SQL()
	// Slow enough that every handover finds requests in flight.
	receiver := cluster.NewReceiver(func(http.ResponseWriter, *http.Request) { time.Sleep(50 * time.Millisecond) })
	for range endpoints {
		cluster.API().CreateEndpoint(receiver.URL)
	}

	// publishDuring keeps publishing to some nodes while a change is made.
	var published atomic.Int64
	publishDuring := func(up []*harness.Node, change func()) {
		var publishers sync.WaitGroup
		var done atomic.Bool
		defer publishers.Wait()
		defer done.Store(true)
		for _, node := range up {
			api := node.API()
			publishers.Go(func() {
				for ; !done.Load(); time.Sleep(20 * time.Millisecond) {
					_, err := api.TryPublish("invoice.paid", `{}`)
					assert.NoError(t, err)
					published.Add(1)
				}
			})
		}
		receiver.Wait(len(receiver.Requests()) + endpoints)
		change()
	}

	nodes := []*harness.Node{cluster.Node()}
	publishDuring(nodes, func() {
		nodes = append(nodes, cluster.StartNodes(2)...)
		waitForLaneShares(t, db, 3)
	})
	for i, node := range nodes {
		publishDuring(slices.Delete(slices.Clone(nodes), i, i+1), func() {
			node.Stop()
			waitForLaneShares(t, db, 2)
			node.Restart()
			waitForLaneShares(t, db, 3)
		})
	}

	cluster.API().WaitUntilSettled()
	requests := deliveryIDsAt(receiver)
	assert.Equal(t, endpoints*int(published.Load()), len(requests), "requests")
	assert.Equal(t, len(requests), len(slices.Compact(slices.Sorted(slices.Values(requests)))), "distinct deliveries")
	requireGapless(t, cluster.API().Events())
}

func TestAKilledNodesRequestsInFlightMoveToAnother(t *testing.T) {
	t.Parallel()
	const endpoints, events = 25, 8
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "5m"})
	receiver := cluster.NewReceiver(harness.Hang)
	for range endpoints {
		cluster.API().CreateEndpoint(receiver.URL)
	}
	cluster.API().PublishMany("invoice.paid", events)
	receiver.Wait(endpoints * events)
	survivor := cluster.StartNode().API()

	receiver.Script(harness.OK)
	cluster.Node().Kill()
	killed := time.Now()
	emitted := cluster.SQL().Emit("invoice.paid", `{}`)
	requests := receiver.Wait(endpoints * (2*events + 1))

	assert.Less(t, requests[len(requests)-1].At.Sub(killed), takeoverLimit)
	survivor.WaitUntilSettled()
	ids := deliveryIDsAt(receiver)
	assert.Subset(t, ids[endpoints*events:], ids[:endpoints*events], "each is sent again under its own id")
	assert.Contains(t, receiver.EventIDs(), emitted)
	assert.Len(t, survivor.Deliveries("status=succeeded"), endpoints*(events+1))
}

func TestAFrozenNodesLateFailureDoesNotUndoASuccess(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "5m"})
	frozen, refuse := cluster.Node(), make(chan struct{})
	receiver := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-refuse:
			w.WriteHeader(http.StatusBadRequest) // in time, this would make a dead letter
		case <-r.Context().Done():
		}
	}, harness.OK)
	endpoint := frozen.API().CreateEndpoint(receiver.URL)
	event := frozen.API().Publish("invoice.paid", `{}`)
	receiver.Wait(1)
	other := cluster.StartNode().API()

	frozen.Freeze()
	froze := time.Now()
	assert.Less(t, receiver.Wait(2)[1].At.Sub(froze), takeoverLimit)
	require.Equal(t, "succeeded", other.WaitForOutcome(event, endpoint).Status)
	close(refuse)
	frozen.Thaw()

	assert.Equal(t, "succeeded", other.WaitForAttempts(event, endpoint, 2).Status)
	assert.Empty(t, other.Events("types=webhook_delivery.failed"))
	waitForLaneShares(t, cluster.SQL(), 2)
	assert.Len(t, receiver.Requests(), 2)
}

func TestANodeFrozenInALargeAppendHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	link, throughLink := linkToDatabase(t, cluster)
	frozen, other := cluster.StartNode(throughLink), cluster.StartNode().API()
	api, db := frozen.API(), cluster.SQL()
	first := api.Publish("invoice.paid", `{}`)

	batch := slices.Repeat([]string{harness.EventBody("invoice.paid", `{"text":"`+strings.Repeat("x", 2000)+`"}`)}, 999)
	batch[500] = harness.EventBody("invoice.paid", `{"text":"halfway"}`)
	halfway, answered := link.SilenceAt("halfway"), make(chan *harness.Response, 1)
	go func() {
		response, _ := api.Try(http.MethodPost, "/v1/events/batch", harness.BatchBody(batch...))
		answered <- response
	}()
	<-halfway
	frozen.Freeze()
	harness.WaitFor(t, "the frozen node to hold the head lock", func() bool {
		return harness.Value[bool](db, `SELECT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND objid = 1 AND granted AND datname = current_database())`)
	})

	froze := time.Now()
	second := other.Publish("invoice.paid", `{}`)
	assert.Less(t, time.Since(froze), takeoverLimit)

	frozen.Thaw()
	response := <-answered
	require.NotNil(t, response)
	response.ExpectProblem(http.StatusServiceUnavailable)
	third := api.Publish("invoice.paid", `{}`)
	assert.Equal(t, []string{first.ID, second.ID, third.ID}, harness.IDs(other.Events()))
	requireGapless(t, other.Events())
}

func TestANewOwnerWaitsForItsPredecessorsLastAppend(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_ROLES": "api"})
	cluster.SkipRebuildCheck()
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	api.Publish("invoice.paid", `{}`)

	// This stands for a node that is about to commit a failure, with its retry in an hour.
	predecessor, db := cluster.AdminSQL(), cluster.SQL()
	predecessor.Exec(`BEGIN; SELECT pg_advisory_xact_lock(1752132715, 1);
		UPDATE hooklog.schedule SET trigger = 'retry', due = hooklog.clock() + 3600000000`)
	cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api,dispatch"})
	harness.WaitFor(t, "the new owner to want the head lock", func() bool {
		return harness.Value[bool](db, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database())`)
	})
	predecessor.Exec(`COMMIT`)

	later := api.Publish("invoice.paid", `{}`)
	receiver.WaitForEvent(later.ID)
	assert.Equal(t, []string{later.ID}, receiver.EventIDs())
}

func TestLanesThatNobodyWorksAreFreed(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_ROLES": "api"})
	db := cluster.SQL()
	// One claim whose answer never reached its node.
	harness.WaitFor(t, "the node to join", func() bool { return db.Exec(`INSERT INTO hooklog.leases SELECT 1, id FROM hooklog.nodes`) == 1 })
	// One of a node that died before the database's clock was set back an hour.
	db.Exec(`WITH dead AS (INSERT INTO hooklog.nodes (dispatches, expires_at) VALUES (true, now() + interval '1 hour') RETURNING id)
		INSERT INTO hooklog.leases SELECT 2, id FROM dead`)

	cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api,dispatch"})
	waitForLaneShares(t, db, 1)
}

func TestEventsStayInOrderAndArriveWhenTheDatabasesClockSteps(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL, harness.Object{"rate_limit": 100}) // which has the node remember a time

	var ids []string
	for _, hours := range []int{0, -1, 72, 0} {
		db.Exec(fmt.Sprintf(`CREATE OR REPLACE FUNCTION hooklog.clock() RETURNS bigint LANGUAGE sql VOLATILE
			RETURN (date_part('epoch', clock_timestamp() + interval '%d hours') * 1000000)::bigint`, hours))
		ids = append(ids, api.Publish("invoice.paid", `{}`).ID, db.Emit("invoice.paid", `{}`))
		receiver.Wait(len(ids))
	}
	assert.Equal(t, ids, harness.IDs(api.Events()))
	assert.ElementsMatch(t, ids, receiver.EventIDs())
}
