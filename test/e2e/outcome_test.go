package e2e

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTheStatusDecidesBetweenSuccessRetryAndFailure(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	// The receiver gives the status once, and 200 from then on.
	for _, tc := range []struct {
		statuses    []int
		fields      harness.Object
		wantOutcome string
		wantTries   []string
	}{
		{[]int{200, 201, 202, 204, 299}, nil, "succeeded", []string{"first succeeded"}},
		{[]int{304, 408, 429, 500, 502, 503}, nil, "succeeded", []string{"first failed", "retry succeeded"}},
		{[]int{400, 401, 403, 404, 422}, nil, "failed", []string{"first failed"}},
		{[]int{405}, harness.Object{"retry_client_errors": true}, "succeeded", []string{"first failed", "retry succeeded"}},
	} {
		for _, status := range tc.statuses {
			t.Run(strconv.Itoa(status), func(t *testing.T) {
				cluster := shared.Subtest(t)
				receiver := cluster.NewReceiver(harness.Status(status), harness.OK)

				delivery := deliverOne(cluster.API(), receiver.URL, tc.fields)

				assert.Equal(t, tc.wantOutcome, delivery.Status)
				assert.Equal(t, tc.wantOutcome == "failed", delivery.FailureReason != "", "reason %q", delivery.FailureReason)
				assert.Len(t, receiver.Requests(), len(tc.wantTries))
				require.Equal(t, tc.wantTries, tries(delivery))
				assert.Equal(t, status, delivery.Attempts[0].ResponseStatus)
			})
		}
	}
}

func TestARedirectIsAFailedAttemptAndIsNotFollowed(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	for _, status := range []int{301, 302, 307, 308} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			cluster := shared.Subtest(t)
			elsewhere := cluster.NewReceiver()
			receiver := cluster.NewReceiver(harness.Header(status, "Location", elsewhere.URL), harness.OK)

			delivery := deliverOne(cluster.API(), receiver.URL)

			assert.Empty(t, elsewhere.Requests())
			require.Equal(t, []string{"first failed", "retry succeeded"}, tries(delivery))
			assert.Equal(t, status, delivery.Attempts[0].ResponseStatus)
		})
	}
}

func TestATimeoutIsRetried(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"HOOKLOG_DELIVERY_TIMEOUT": "1s"})

	delivery := deliverOne(cluster.API(), cluster.NewReceiver(harness.Hang, harness.OK).URL)

	require.Equal(t, []string{"first failed", "retry succeeded"}, tries(delivery))
	assert.Regexp(t, `(?i)timeout|timed out|within`, delivery.Attempts[0].Error)
}

func TestAnUntrustedCertificateIsRetriedAndSeesNoRequest(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{"SSL_CERT_FILE": ""})
	api, receiver := cluster.API(), cluster.NewTLSReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)

	delivery := api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoint, 2)

	assert.Equal(t, "pending", delivery.Status)
	assert.Regexp(t, `(?i)certificate`, delivery.Attempts[0].Error)
	assert.Empty(t, receiver.Requests())
}

func TestRetriesBackOffUntilALastTryAsTheWindowEnds(t *testing.T) {
	t.Parallel()
	const initial, window = 100 * time.Millisecond, 3 * time.Second
	cluster := harness.Start(t, harness.Env{
		"HOOKLOG_RETRY_INITIAL":      initial.String(),
		"HOOKLOG_RETRY_MAX_INTERVAL": window.String(),
		"HOOKLOG_RETRY_WINDOW":       window.String(),
	})
	api, receiver := cluster.API(), cluster.NewReceiver(harness.Status(http.StatusInternalServerError))
	endpoint := api.CreateEndpoint(receiver.URL)
	event := api.Publish("invoice.paid", `{}`)

	delivery := api.WaitForOutcome(event, endpoint)

	assert.Equal(t, "failed", delivery.Status)
	assert.NotEmpty(t, delivery.FailureReason)
	assert.Zero(t, delivery.NextAttemptAt)
	assert.Len(t, receiver.Requests(), delivery.AttemptCount)
	assert.Len(t, api.Deliveries("status=failed"), 1)

	require.Len(t, delivery.Attempts, delivery.AttemptCount)
	assert.Greater(t, delivery.AttemptCount, 2)
	assert.Less(t, delivery.AttemptCount, int(window/initial)/2, "the intervals did not grow")
	last := delivery.Attempts[len(delivery.Attempts)-1]
	assert.Greater(t, last.At.Sub(event.CreatedAt), window*9/10, "the last try came early")
}

// deliverOne publishes an event to a new endpoint and waits for the outcome.
func deliverOne(api *harness.Client, url string, fields ...harness.Object) harness.Delivery {
	endpoint := api.CreateEndpoint(url, fields...)
	return api.WaitForOutcome(api.Publish("invoice.paid", `{}`), endpoint)
}

// tries describes each attempt by its trigger and status.
func tries(delivery harness.Delivery) []string {
	var described []string
	for _, attempt := range delivery.Attempts {
		described = append(described, attempt.Trigger+" "+attempt.Status)
	}
	return described
}
