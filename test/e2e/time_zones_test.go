package e2e

import (
	"net/url"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTimesAreUTCWhateverZonesTheDatabaseAndNodeAreIn(t *testing.T) {
	t.Parallel()
	_, err := time.LoadLocation("America/Los_Angeles")
	require.NoError(t, err)
	cluster := harness.New(t, harness.Env{"TZ": "America/Los_Angeles", "HOOKLOG_RETRY_INITIAL": "2s"})
	cluster.SQL().Exec(`DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Kathmandu''', current_database()); END $$`)
	cluster.StartNode()
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver(harness.Status(503), harness.OK)
	require.Equal(t, "Asia/Kathmandu", harness.Value[string](db, `SHOW timezone`))
	endpoint, began := api.CreateEndpoint(receiver.URL), time.Now()

	first := api.Publish("invoice.paid", `{}`)
	delivery := api.WaitForOutcome(first, endpoint)
	second := api.WaitForEvent(db.Emit("invoice.paid", `{}`))

	requests := receiver.Requests()
	assert.WithinRange(t, requests[1].At, requests[0].At.Add(1800*time.Millisecond), requests[0].At.Add(20*time.Second))
	for _, path := range []string{"/v1/events", "/v1/webhook_endpoints", "/v1/webhook_deliveries/" + delivery.ID, "/v1/orgs", "/v1/audit_entries"} {
		times := regexp.MustCompile(`\d{4}-\d\d-\d\dT[^"]+`).FindAllString(string(api.Get(path).Body), -1)
		require.NotEmpty(t, times, path)
		for _, text := range times {
			at, err := time.Parse("2006-01-02T15:04:05.000000Z", text)
			require.NoError(t, err, path)
			assert.WithinRange(t, at, began.Add(-time.Minute), time.Now().Add(time.Second), path)
		}
	}

	for _, cut := range []string{
		second.CreatedAt.Format(time.RFC3339Nano),
		second.CreatedAt.In(time.FixedZone("", 9*3600)).Format(time.RFC3339Nano),
		strconv.FormatInt(first.CreatedAt.Unix()+1, 10),
	} {
		assert.Equal(t, []string{second.ID}, harness.IDs(api.Events("since="+url.QueryEscape(cut))), cut)
		assert.Equal(t, []string{first.ID}, harness.IDs(api.Events("until="+cut)), "unescaped %s", cut)
	}
}
