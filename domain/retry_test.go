package domain_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hooklog/hooklog/domain"
)

var (
	defaultRetries = domain.RetryPolicy{Initial: 5 * time.Second, MaxInterval: 4 * time.Hour, Window: 72 * time.Hour}
	failedAt       = time.Date(2027, 1, 2, 15, 4, 5, 0, time.UTC)
)

func judgeFirst(endpoint *domain.Endpoint, status int, retryAfter string) domain.Failure {
	return defaultRetries.Judge(endpoint, domain.Owed{}, &domain.Attempt{At: failedAt, ResponseStatus: status}, retryAfter)
}

func TestOnlyAClientErrorEndsADeliveryAtOnce(t *testing.T) {
	for status, retried := range map[int][2]bool{
		0: {true, true}, 301: {true, true}, 408: {true, true}, 429: {true, true}, 500: {true, true},
		400: {false, true}, 404: {false, true}, 410: {false, false},
	} {
		assert.Equal(t, retried, [2]bool{
			judgeFirst(&domain.Endpoint{}, status, "").Reason == "",
			judgeFirst(&domain.Endpoint{RetryClientErrors: true}, status, "").Reason == "",
		}, status)
	}
}

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		failures := rapid.IntRange(1, 200).Draw(t, "failures")
		wait := domain.Backoff(time.Second, time.Hour, failures)
		require.InEpsilon(t, min(time.Second<<min(failures-1, 20), time.Hour), wait, 0.101)
		require.LessOrEqual(t, wait, time.Hour)
	})
}

func TestRetriesSpendTheWholeWindowHoweverLateEachStarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := defaultRetries
		policy.Window = time.Duration(rapid.IntRange(1, 72*3600).Draw(t, "window")) * time.Second
		delay := time.Duration(rapid.IntRange(0, 1e6).Draw(t, "pause before each try")) * time.Second

		var owed domain.Owed
		var waited time.Duration
		for now := domain.PositionAt(failedAt); ; now = owed.Due.Add(delay) {
			failure := policy.Judge(&domain.Endpoint{}, owed, &domain.Attempt{At: now.Time(), ResponseStatus: 503}, "")
			if failure.Reason != "" {
				require.Equal(t, domain.ReasonExhausted, failure.Reason)
				break
			}
			require.Less(t, failure.Tries, 40)
			waited += failure.RetryIn
			owed = domain.Owed{Tries: failure.Tries, Spent: failure.Spent, LastTry: now, Due: now.Add(failure.RetryIn)}
		}
		require.InDelta(t, policy.Window, waited, float64(time.Millisecond))
	})
}

func TestRetryAfterWinsUnlessItIsNonsense(t *testing.T) {
	for value, wait := range map[string]time.Duration{
		"3": 3 * time.Second, " 60 ": time.Minute, "99999999999999": 4 * time.Hour, failedAt.Add(time.Hour).Format(http.TimeFormat): time.Hour,
	} {
		assert.Equal(t, wait, judgeFirst(&domain.Endpoint{}, 429, value).RetryIn, value)
	}
	for _, value := range []string{"0", "-5", "soon", failedAt.Add(-time.Hour).Format(http.TimeFormat)} {
		assert.InEpsilon(t, 5*time.Second, judgeFirst(&domain.Endpoint{}, 429, value).RetryIn, 0.101, value)
	}
}

func FuzzRetryAfter(f *testing.F) {
	for _, seed := range []string{"1", "4294967296", "1e9", "Fri, 31 Dec 9999 23:59:59 GMT", "Mon, 01 Jan 0001 00:00:00 GMT"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		wait := judgeFirst(&domain.Endpoint{}, 429, value).RetryIn
		require.Positive(t, wait)
		require.LessOrEqual(t, wait, defaultRetries.MaxInterval)
	})
}
