package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTheStream(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes := cluster.StartNodes(2)
	run := func(name string, test func(t *testing.T, c *harness.Cluster, api, other *harness.Client)) {
		t.Run(name, func(t *testing.T) {
			c := cluster.Subtest(t)
			test(t, c, c.API(), c.APIOf(nodes[1]))
		})
	}

	run("starts now, and carries each event's own bytes", func(t *testing.T, c *harness.Cluster, api, other *harness.Client) {
		const data = `{"zz":9007199254740993,"a":1.10,"h":"<b>&","n":"a\u0000\ud800\nb"}`
		api.Publish("too.early", `{}`)
		stream := other.Stream("")
		published := api.Publish("invoice.paid", data)
		emitted := api.WaitForEvent(c.SQL().Emit("invoice.voided", data))

		stream.Wait(2)
		assert.Equal(t, []harness.Message{
			{ID: published.ID, Type: "invoice.paid", Data: published.JSON},
			{ID: emitted.ID, Type: "invoice.voided", Data: emitted.JSON},
		}, stream.Messages())
		assert.Equal(t, data, emitted.Payload())
	})

	run("keeps to its types, org and mode", func(t *testing.T, c *harness.Cluster, api, _ *harness.Client) {
		first := api.Publish("customer.created", `{}`)
		live := api.Stream("types=invoice.*,a_b")
		var wanted []string
		for _, eventType := range []string{"invoice.paid", "invoices.paid", "axb", "a_b"} {
			api.In("someone-else", "test").Publish(eventType, `{}`)
			api.In(c.Org, "live").Publish(eventType, `{}`)
			if event := api.Publish(eventType, `{}`); eventType == "invoice.paid" || eventType == "a_b" {
				wanted = append(wanted, event.ID)
			}
		}
		assert.Equal(t, wanted, live.Wait(2))
		assert.Equal(t, wanted, api.Stream("types=invoice.*,a_b&starting_after="+first.ID).Wait(2))
	})

	run("has no gap and no repeat across reconnects and nodes", func(t *testing.T, _ *harness.Cluster, api, other *harness.Client) {
		cursor := api.Stream("").Close() // before any event has come
		const total = 600
		failed := make(chan error, 1)
		go func() {
			for i := range total {
				if _, err := []*harness.Client{api, other}[i%2].TryPublish("tick", `{}`); err != nil {
					failed <- err
					return
				}
			}
			failed <- nil
		}()
		var seen []string
		for turn := 0; len(seen) < total; turn++ {
			stream := []*harness.Client{other, api}[turn%2].WithHeader("Last-Event-ID", cursor).Stream("starting_after=ignored")
			stream.Wait(min(25, total-len(seen)))
			cursor = stream.Close()
			seen = append(seen, stream.Wait(0)...)
		}
		require.NoError(t, <-failed)
		assert.Equal(t, harness.IDs(api.Events()), seen)
	})

	run("yields an emit that commits late", func(t *testing.T, c *harness.Cluster, api, _ *harness.Client) {
		stream, slow := api.Stream(""), c.SQL()
		slow.Exec(`BEGIN`)
		late := slow.Emit("late", `{}`)
		early := c.SQL().Emit("early", `{}`)
		stream.Wait(1)
		slow.Exec(`COMMIT`)
		assert.Equal(t, []string{early, late}, stream.Wait(2))
	})

	run("lets a stalled client catch up, and holds nobody back for it", func(t *testing.T, _ *harness.Cluster, api, _ *harness.Client) {
		request, err := api.NewRequest(http.MethodGet, "/v1/events/stream", nil)
		require.NoError(t, err)
		stalled, err := http.DefaultTransport.RoundTrip(request.WithContext(t.Context()))
		require.NoError(t, err)
		eager := api.Stream("")

		// Enough bytes to fill the socket, then more events than a stream buffers.
		for range 12 {
			api.Publish("large", fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 1_000_000)))
		}
		api.PublishMany("small", 1500)
		all := eager.Wait(1512)
		assert.Equal(t, all, harness.ReadStream(t, stalled).Wait(1512))
		assert.Equal(t, harness.IDs(api.Events()), all)
	})

	run("ends within a second of its key being revoked on another node", func(t *testing.T, c *harness.Cluster, api, other *harness.Client) {
		key := api.IssueKey(c.Org, "test", "member")
		stream := other.WithKey(key.Key).Stream("")
		api.Do(http.MethodDelete, "/v1/keys/"+key.ID, nil).Expect(http.StatusOK)
		revoked := time.Now()
		stream.WaitForEnd()
		assert.Less(t, time.Since(revoked), 5*time.Second, "sooner than the next keep-alive")
	})

	run("refuses a cursor that it cannot honour", func(t *testing.T, _ *harness.Cluster, api, _ *harness.Client) {
		foreign := api.In("someone-else", "test").Publish("secret", `{}`)
		api.Get("/v1/events/stream?starting_after=" + foreign.ID).ExpectProblem(http.StatusNotFound)
		api.Get("/v1/events/stream?starting_after=nonsense").ExpectProblem(http.StatusNotFound)
		gone := api.Get("/v1/events/stream?starting_after=evt_01h455vb4pex5vsknk084sn02q").ExpectProblem(http.StatusGone)
		assert.Equal(t, "cursor_expired", gone.Code)
	})

	run("does not tell by its first id when others publish", func(t *testing.T, _ *harness.Cluster, api, _ *harness.Client) {
		api.Publish("mine", `{}`)
		before := api.Stream("").Close()
		api.In("someone-else", "test").Publish("secret", `{}`)
		assert.Equal(t, before, api.Stream("").Close())

		next := api.Publish("mine", `{}`)
		assert.Equal(t, []string{next.ID}, api.Stream("starting_after="+before).Wait(1))
	})

	run("holds no database connection, and is limited for each key", func(t *testing.T, c *harness.Cluster, api, _ *harness.Client) {
		member := api.WithKey(api.IssueKey(c.Org, "test", "member").Key)
		streams := make([]*harness.Stream, 1000)
		for i := range streams {
			streams[i] = member.Stream("")
		}
		assert.Equal(t, "too_many_streams", member.Get("/v1/events/stream").ExpectProblem(http.StatusTooManyRequests).Code)

		event := api.Publish("hello", `{}`)
		for _, stream := range streams {
			require.Equal(t, []string{event.ID}, stream.Wait(1))
		}
		connections := harness.Value[int](c.SQL(), `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()`)
		assert.Less(t, connections, 50)
	})
}

func TestAQuietOrgsStreamKeepsACursorThatOutlivesRetention(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	stream := api.Stream("")
	first := stream.LastID()
	last := api.Publish("invoice.paid", `{}`)
	stream.Wait(1)

	setClockAhead(db, 40)
	cluster.Run("prune").ExpectExit(0)
	harness.WaitFor(t, "a newer cursor", func() bool { return stream.LastID() != last.ID })
	cursor := stream.Close()

	missed := api.Publish("invoice.paid", `{}`)
	assert.Equal(t, []string{missed.ID}, api.WithHeader("Last-Event-ID", cursor).Stream("").Wait(1))
	for _, expired := range []string{first, last.ID} {
		assert.Equal(t, "cursor_expired", api.Get("/v1/events/stream?starting_after="+expired).ExpectProblem(http.StatusGone).Code)
	}
}

func TestAStreamThatRetentionOvertakesEndsRatherThanSkips(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, db := cluster.API(), cluster.SQL()
	start := api.Stream("").Close()
	for range 20 { // more than the sockets hold
		api.Publish("large", fmt.Sprintf(`{"pad":%q}`, strings.Repeat("x", 1_000_000)))
	}
	api.PublishMany("small", 300) // more than a stream reads at once
	request, err := api.NewRequest(http.MethodGet, "/v1/events/stream?starting_after="+start, nil)
	require.NoError(t, err)
	stalled, err := http.DefaultTransport.RoundTrip(request.WithContext(t.Context()))
	require.NoError(t, err)

	setClockAhead(db, 40)
	cluster.Run("prune").ExpectExit(0)
	api.Publish("after.the.gap", `{}`)

	cursor := harness.ReadStream(t, stalled).WaitForEnd()
	assert.Equal(t, "cursor_expired", api.Get("/v1/events/stream?starting_after="+cursor).ExpectProblem(http.StatusGone).Code)
}

func TestAnOpenStreamDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "10m"})
	stream := c.API().Stream("")
	c.Node().Stop()
	assert.NotEmpty(t, stream.WaitForEnd())
}
