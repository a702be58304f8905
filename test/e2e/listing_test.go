package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestALateCommitHoldsNobodyUpAndIsNotSkipped(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)
	slow := cluster.SQL()

	slow.Exec("BEGIN")
	late := slow.Emit("invoice.paid", `{"emitted":"first"}`)
	early := cluster.SQL().Emit("invoice.paid", `{"emitted":"second"}`)
	receiver.WaitForEvent(early)
	require.Equal(t, []string{early}, harness.IDs(api.Events()))
	slow.Exec("COMMIT")

	receiver.WaitForEvent(late)
	assert.Equal(t, []string{late}, harness.IDs(api.Events("starting_after="+early)))
	requireGapless(t, api.Events())

	api.WaitForOutcome(api.Event(late), endpoint)
	api.Replay(late)
	receiver.Wait(3)
	assert.Equal(t, []string{early, late, late}, receiver.EventIDs())
}

func TestPagingYieldsEachEventOnceWhileMoreArrive(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	// Events of one transaction share a commit and may share a time.
	emitTogether := func(cluster *harness.Cluster) []string {
		ids := harness.Column[string](cluster.SQL(),
			`SELECT hooklog.emit($1, 'test', 'invoice.paid', '{}') FROM generate_series(1, 250)`, cluster.Org)
		harness.WaitFor(t, "the emitted events", func() bool { return len(cluster.API().Events()) == len(ids) })
		return ids
	}

	oldestFirst := shared.Subtest(t)
	emitted := emitTogether(oldestFirst)
	read, arrivals := readBySevens(t, oldestFirst.API(), "&order=asc")
	assert.Equal(t, slices.Concat(emitted, arrivals), read)

	newestFirst := shared.Subtest(t)
	emitted = emitTogether(newestFirst)
	read, _ = readBySevens(t, newestFirst.API(), "")
	slices.Reverse(read)
	assert.Equal(t, emitted, read)
}

// readBySevens pages to the end of the events, publishing one more between pages.
func readBySevens(t *testing.T, api *harness.Client, order string) (read, arrivals []string) {
	t.Helper()
	for cursor := ""; ; cursor = "&starting_after=" + read[len(read)-1] {
		page := harness.GetPage[harness.Event](api, "/v1/events?limit=7"+order+cursor)
		read = append(read, harness.IDs(page.Data)...)
		if !page.HasMore {
			return read, arrivals
		}
		require.Len(t, page.Data, 7)
		require.Less(t, len(read), 1000, "the cursor does not advance")
		arrivals = append(arrivals, api.Publish("invoice.paid", `{}`).ID)
	}
}

func TestAListStartsWithTheTwentyNewest(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()
	assert.JSONEq(t, `{"object":"list","data":[],"has_more":false}`, string(api.Get("/v1/events").Body))
	newestFirst := harness.IDs(api.PublishMany("invoice.paid", 21))
	slices.Reverse(newestFirst)

	page := harness.GetPage[harness.Event](api, "/v1/events")

	assert.Equal(t, newestFirst[:20], harness.IDs(page.Data))
	assert.True(t, page.HasMore)
	assert.False(t, harness.GetPage[harness.Event](api, "/v1/events?limit=21").HasMore)
}

func TestEventsCanBeFiltered(t *testing.T) {
	t.Parallel()
	api := harness.Start(t).API()
	paid := api.Publish("invoice.paid", `{"id":"in_1"}`)
	voided := api.PublishBatch(`{"type":"invoice.voided","data":{"id":"in_2"},"request_id":"req_mine"}`)[0]
	created := api.Publish("customer.created", `{"last_invoice":{"id":"in_1"}}`)
	boundary := voided.CreatedAt.Format(time.RFC3339Nano)

	for filter, want := range map[string][]string{
		"types=invoice.*":                     {paid.ID, voided.ID},
		"types=invoice.paid,customer.created": {paid.ID, created.ID},
		"resource_id=in_1":                    {paid.ID},
		"request_id=req_mine":                 {voided.ID},
		"since=" + boundary:                   {voided.ID, created.ID},
		"until=" + boundary:                   {paid.ID},
	} {
		assert.Equal(t, want, harness.IDs(api.Events(filter)), filter)
	}
}
