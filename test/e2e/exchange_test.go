package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// noRetries puts every retry beyond the test's patience.
var noRetries = harness.Env{"HOOKLOG_RETRY_INITIAL": "1h"}

func TestAResponseThatIsNotTextIsStillOneReadableSuccess(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)
	oneShortOfTheLimit := strings.Repeat("a", 1023)

	for name, tc := range map[string]struct{ body, wantPrefix string }{
		"binary":                     {"ok\x00\xff", "ok"},
		"character cut by the limit": {oneShortOfTheLimit + "é and beyond", oneShortOfTheLimit},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := shared.Subtest(t)
			receiver := cluster.NewReceiver(harness.Body(http.StatusOK, tc.body))

			delivery := deliverOne(cluster.API(), receiver.URL)

			assert.Equal(t, "succeeded", delivery.Status)
			assert.Len(t, receiver.Requests(), 1)
			require.Len(t, delivery.Attempts, 1)
			assert.Regexp(t, "^"+tc.wantPrefix, delivery.Attempts[0].ResponseBody)
			assert.NotContains(t, delivery.Attempts[0].ResponseBody, "beyond")
			assert.True(t, utf8.Valid(cluster.API().Get("/v1/webhook_deliveries/"+delivery.ID).Body))
		})
	}
}

func TestA200IsRecordedByTheDeadlineHoweverItsBodyBehaves(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	shared := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": timeout.String()})

	var poured atomic.Int64
	for name, reply := range map[string]harness.Reply{
		"endless": func(w http.ResponseWriter, _ *http.Request) {
			chunk := strings.Repeat("a", 64<<10)
			for {
				size, err := io.WriteString(w, chunk)
				if err != nil {
					return
				}
				poured.Add(int64(size))
			}
		},
		"a byte a second": func(w http.ResponseWriter, r *http.Request) {
			for {
				flush(w, "a")
				select {
				case <-time.After(time.Second):
				case <-r.Context().Done():
					return
				}
			}
		},
		"hang-up": func(w http.ResponseWriter, r *http.Request) {
			flush(w, "a")
			harness.HangUp(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := shared.Subtest(t)

			delivery := deliverOne(cluster.API(), cluster.NewReceiver(reply).URL)

			assert.Equal(t, "succeeded", delivery.Status)
			require.Len(t, delivery.Attempts, 1)
			assert.Less(t, delivery.Attempts[0].DurationMS, float64(2*timeout.Milliseconds()))
		})
	}
	// Socket buffers hold a few MiB; more than that means the node kept reading.
	assert.Less(t, poured.Load(), int64(32<<20), "bytes of the endless body")
}

func TestEachFailedAttemptNamesItsCauseInPlainWords(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Reset, harness.OK)
	endpoint := api.CreateEndpoint(receiver.URLAt("hooks.example.test"))
	cluster.DNS.Script("hooks.example.test", harness.NoSuchHost, "127.0.0.1")

	delivery := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

	require.Len(t, delivery.Attempts, 3)
	lookup, reset, success := delivery.Attempts[0], delivery.Attempts[1], delivery.Attempts[2]
	assert.Regexp(t, `(?i)DNS|resolve`, lookup.Error)
	assert.Regexp(t, `(?i)reset|closed`, reset.Error)
	for _, failure := range []harness.Attempt{lookup, reset} {
		assert.Equal(t, "failed", failure.Status)
		assert.Zero(t, failure.ResponseStatus)
		assert.NotRegexp(t, `(dial|read|write) (tcp|udp)|Post "`, failure.Error, "Go's wording, not a customer's")
	}
	assert.Equal(t, "succeeded", success.Status)
}

func TestAReceiverThatDropsIdleConnectionsCostsNoBackoff(t *testing.T) {
	t.Parallel()
	const idle, events = 100 * time.Millisecond, 20
	cluster := harness.Start(t, noRetries)
	api := cluster.API()
	receiver := cluster.NewReceiverWith(func(server *httptest.Server) {
		server.Config.IdleTimeout = idle
		server.Start()
	})
	api.CreateEndpoint(receiver.URL)

	// At this pace each request races the closing of the last one's connection.
	pace := time.Tick(idle)
	for range events {
		<-pace
		api.Publish("invoice.paid", `{}`)
	}

	api.WaitUntilSettled()
	assert.Len(t, api.Deliveries("status=succeeded"), events)
	assert.Less(t, receiver.PeakConnections(), events/2)
}

// This is the race above, lost for certain.
func TestAConnectionDroppedAsItIsReusedCostsNoBackoff(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, noRetries)
	api := cluster.API()
	var usedConnections sync.Map
	receiver := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) {
		if _, reused := usedConnections.LoadOrStore(r.RemoteAddr, true); reused {
			harness.HangUp(w, r)
		}
	})
	endpoint := api.CreateEndpoint(receiver.URL)
	api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

	delivery := api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)

	assert.Equal(t, "succeeded", delivery.Status)
	assert.Len(t, receiver.Requests(), 3, "the first event, the second on the kept connection, and again on a new one")
}

// flush sends a 200 and part of its body.
func flush(w http.ResponseWriter, part string) {
	_, _ = io.WriteString(w, part)
	_ = http.NewResponseController(w).Flush()
}
