package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// revocationTime is how long a revoked key may go on working.
const revocationTime = time.Second

// letPass waits out a time that the product promises, such as an overlap. It synchronises nothing.
func letPass(promised time.Duration) { time.Sleep(promised) }

func rollSecret(api *harness.Client, endpoint harness.Endpoint, overlap time.Duration) string {
	response := api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/roll_secret", harness.Object{"overlap_hours": overlap.Hours()})
	return harness.Decode[harness.Endpoint](response.Expect(http.StatusOK)).Secret
}

// publishSteadily keeps events coming until stop is called, which returns their ids. balancer chooses the node.
func publishSteadily(t *testing.T, balancer func(publish func(*harness.Client))) (stop func() []string) {
	ctx, cancel := context.WithCancel(t.Context())
	var publishing sync.WaitGroup
	var ids []string
	publishing.Go(func() {
		for pace := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-pace {
			balancer(func(api *harness.Client) {
				if event, err := api.TryPublish("steady.tick", `{}`); ctx.Err() == nil && assert.NoError(t, err) {
					ids = append(ids, event.ID)
				}
			})
		}
	})
	stop = func() []string {
		cancel()
		publishing.Wait()
		return ids
	}
	t.Cleanup(func() { stop() })
	return stop
}

func TestEachRollHasItsOwnOverlapAndHoldsFromTheNextRequest(t *testing.T) {
	t.Parallel()
	cluster := harness.New(t)
	nodes := cluster.StartNodes(2)
	api, receiver := cluster.API(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)
	publishSteadily(t, func(publish func(*harness.Client)) { publish(api) })
	secrets := []string{endpoint.Secret}
	roll := func(overlap time.Duration) {
		// One of the two nodes does not own the endpoint.
		secrets = append(secrets, rollSecret(nodes[len(secrets)%2].API(), endpoint, overlap))
	}
	signers := func() (valid []int) {
		request := receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)
		for i, secret := range secrets {
			stripe, standard := request.VerifyStripe(secret) == nil, request.VerifyStandard(secret) == nil
			require.Equal(t, stripe, standard, "the two signatures disagree about secret %d", i)
			if stripe {
				valid = append(valid, i)
			}
		}
		assert.Equal(t, len(valid), strings.Count(request.Header.Get("Hooklog-Signature"), "v1="))
		return valid
	}

	roll(time.Hour)
	assert.Equal(t, []int{0, 1}, signers())

	const brief = 4 * time.Second
	began := time.Now()
	roll(brief)
	if valid := signers(); time.Since(began) < brief { // a busy machine may have missed the window
		assert.Equal(t, []int{0, 1, 2}, valid)
	}
	letPass(brief)
	assert.Equal(t, []int{0, 2}, signers(), "the short window has ended, and the earlier, longer one has not")

	roll(time.Hour)
	assert.Equal(t, []int{0, 2, 3}, signers(), "a later roll revives nothing")
	roll(0)
	assert.Equal(t, []int{0, 2, 4}, signers())
}

func TestRollingASecret(t *testing.T) {
	t.Parallel()
	shared := harness.Start(t)

	t.Run("a repeat gives the same secret and rolls once", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api := cluster.API()
		endpoint := api.CreateEndpoint(cluster.NewReceiver().URL)
		keyed := api.WithHeader("Idempotency-Key", "roll-1")

		first := rollSecret(keyed, endpoint, time.Hour)
		assert.NotEqual(t, endpoint.Secret, first)
		assert.Equal(t, first, rollSecret(keyed, endpoint, time.Hour))
		assert.Equal(t, []string{"webhook_endpoint.created", "webhook_endpoint.secret_rolled"}, trailActions(api))
	})

	t.Run("at most ten sign at once", func(t *testing.T) {
		cluster := shared.Subtest(t)
		api := cluster.API()
		endpoint := api.CreateEndpoint(cluster.NewReceiver().URL)
		for range 9 {
			rollSecret(api, endpoint, time.Hour)
		}
		refusal := api.Post("/v1/webhook_endpoints/"+endpoint.ID+"/roll_secret", nil).ExpectProblem(http.StatusConflict)
		assert.Equal(t, "too_many_secrets", refusal.Code)
		assert.NotEmpty(t, rollSecret(api, endpoint, 0), "a leaked secret can always be replaced")
	})
}
