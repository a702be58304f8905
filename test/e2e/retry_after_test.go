package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

func TestARetryWaitsAsLongAsRetryAfterAsks(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	api := cluster.API()
	date := time.Now().Add(3 * time.Second).UTC().Truncate(time.Second)
	inSeconds := cluster.NewReceiver(retryAfter("2"), harness.OK)
	byDate := cluster.NewReceiver(retryAfter(date.Format(http.TimeFormat)), harness.OK)
	api.CreateEndpoint(inSeconds.URL)
	api.CreateEndpoint(byDate.URL)

	api.Publish("invoice.paid", `{}`)

	requests := inSeconds.Wait(2)
	assert.GreaterOrEqual(t, requests[1].At.Sub(requests[0].At), 2*time.Second)
	assert.WithinRange(t, byDate.Wait(2)[1].At, date, date.Add(harness.Patience))
}

func TestRetryAfterIsObeyedIgnoredOrCapped(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t, harness.Env{"HOOKLOG_RETRY_INITIAL": "10m", "HOOKLOG_RETRY_MAX_INTERVAL": "2h"})
	dateIn := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }

	type minutes struct{ from, to float64 }
	usualBackoff, longestInterval := minutes{4, 16}, minutes{119, 121}
	for name, tc := range map[string]struct {
		header string
		want   minutes
	}{
		"sooner than the backoff": {"120", minutes{2, 3}},
		"later than the backoff":  {"3600", minutes{60, 61}},
		"date":                    {dateIn(time.Hour), minutes{59, 61}},
		"negative":                {"-5", usualBackoff},
		"a word":                  {"soon", usualBackoff},
		"huge":                    {"99999999999999", longestInterval},
		"distant date":            {dateIn(1000 * time.Hour), longestInterval},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := shared.Subtest(t)
			api := cluster.API()
			endpoint := api.CreateEndpoint(cluster.NewReceiver(retryAfter(tc.header)).URL)

			delivery := api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoint, 1)

			assert.Equal(t, "pending", delivery.Status)
			wait := delivery.NextAttemptAt.Sub(delivery.Attempts[0].At).Minutes()
			assert.GreaterOrEqual(t, wait, tc.want.from, "minutes")
			assert.LessOrEqual(t, wait, tc.want.to, "minutes")
		})
	}
}

func retryAfter(value string) harness.Reply {
	return harness.Header(http.StatusTooManyRequests, "Retry-After", value)
}
