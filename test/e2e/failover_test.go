package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// replicated is a primary and its standby, with a cluster whose URL names the standby first.
type replicated struct {
	primary, standby *harness.Postgres
	cluster          *harness.Cluster
	replication      *harness.Link
	parted           atomic.Bool
}

func startReplicated(t *testing.T) *replicated {
	t.Helper()
	r := &replicated{primary: harness.StartPostgres(t)}
	r.replication = harness.NewLink(t, func() string {
		if r.parted.Load() {
			return ""
		}
		return r.primary.Address()
	})
	r.standby = r.primary.StartStandby(r.replication)
	r.primary.AwaitSynchronousStandby()
	r.cluster = harness.NewOn(t, harness.OwnerURL(r.standby.Address(), r.primary.Address()))
	return r
}

// part keeps the standby from hearing of further commits.
func (r *replicated) part() {
	r.parted.Store(true)
	r.replication.Cut()
}

// commitAlone lets a server commit without a standby.
func commitAlone(server *harness.Postgres) {
	server.Admin(`ALTER SYSTEM RESET synchronous_standby_names`)
	server.Admin(`SELECT pg_reload_conf()`)
}

func TestNodesFindThePrimaryAmongSeveralHostsAndFollowAPromotion(t *testing.T) {
	t.Parallel()
	r := startReplicated(t)
	api := r.cluster.StartNode().API()
	receiver := r.cluster.NewReceiver(harness.Status(http.StatusServiceUnavailable))
	endpoint := api.CreateEndpoint(receiver.URL)
	before := api.Publish("invoice.paid", `{}`)
	api.WaitForAttempts(before, endpoint, 1)

	r.primary.Crash()
	requirePublishingUnavailable(t, api)
	r.standby.Promote()
	receiver.Script(harness.OK)

	after := publishOnceAvailable(t, api, "after")
	assert.Equal(t, "succeeded", api.WaitForOutcome(before, endpoint).Status)
	assert.Equal(t, "succeeded", api.WaitForOutcome(after, endpoint).Status)
	requireGapless(t, api.Events())
}

func TestAPublishIsNotAcceptedUntilTheSynchronousStandbyHasIt(t *testing.T) {
	t.Parallel()
	r := startReplicated(t)
	r.primary.Admin(`ALTER ROLE ALL SET client_min_messages = error`) // which would hide the only sign of a cancelled wait
	api := r.cluster.StartNode().API().WithHeader("Idempotency-Key", "once")
	waitForLaneShares(t, r.cluster.SQLAt(harness.OwnerURL(r.primary.Address())), 1)
	api.CreateEndpoint(r.cluster.NewReceiver().URL, harness.Object{"enabled_events": []string{"other"}})

	// A cancelled wait leaves the commit visible on the primary alone, and reports success.
	r.part()
	for _, try := range []string{"the first request", "its repeat, which finds the key"} {
		answered := make(chan error, 1)
		go func() {
			_, err := api.TryPublish("invoice.paid", `{}`)
			answered <- err
		}()
		harness.WaitFor(t, "an answer to "+try, func() bool {
			r.primary.Admin(`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'`)
			return len(answered) > 0
		})
		require.ErrorContains(t, <-answered, "answered 503", try)
	}

	r.parted.Store(false)
	event := publishOnceAvailable(t, api, "once")
	r.primary.Crash()
	r.standby.Promote()
	assert.Equal(t, event.ID, publishOnceAvailable(t, api, "once").ID)
	assert.Len(t, api.Events(), 1)
}

func TestReadinessAndDoctorSayThatTheSynchronousStandbyIsAway(t *testing.T) {
	t.Parallel()
	r := startReplicated(t)
	api := r.cluster.StartNode().API()

	r.part()
	expectFinding(t, r.cluster.RunWith(nil, "doctor").ExpectExit(1).Stdout(), "problem database", "did not commit", "standby")
	harness.WaitFor(t, "readiness to name the standby", func() bool {
		answer := api.Get("/readyz")
		return answer.Status == http.StatusServiceUnavailable && strings.Contains(string(answer.Body), "synchronous standby")
	})

	r.parted.Store(false)
	awaitReady(t, api)
}

func TestANodeForgetsWhatAFailoverToALaggingStandbyLost(t *testing.T) {
	t.Parallel()
	r := startReplicated(t)
	sender := r.cluster.StartNode()
	api, other := sender.API(), r.cluster.StartNode(harness.Env{"HOOKLOG_ROLES": "api"}).API()
	answer := make(chan struct{})
	receiver, lostReceiver := r.cluster.NewReceiver(harness.HoldUntil(answer)), r.cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)
	kept := api.Publish("invoice.paid", `{}`)
	receiver.Wait(1)

	// The standby never hears of the acknowledgement, the second endpoint or the second event.
	r.part()
	commitAlone(r.primary)
	close(answer)
	api.CreateEndpoint(lostReceiver.URL)
	api.Publish("invoice.lost", `{}`)
	api.WaitUntilSettled()

	// By the time the sender looks, the log has grown past where it stood.
	sender.Freeze()
	r.primary.Crash()
	r.standby.Promote()
	first := publishOnceAvailable(t, other, "first")
	sender.Thaw()
	second := publishOnceAvailable(t, api, "second")

	api.WaitUntilSettled()
	assert.Equal(t, []string{kept.ID, first.ID, second.ID}, harness.IDs(api.Events()))
	requireGapless(t, api.Events())
	assert.Len(t, api.Deliveries("status=succeeded"), 3)
	assert.Len(t, lostReceiver.Requests(), 1)
}
