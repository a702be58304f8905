package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

const allowSetting = "HOOKLOG_ALLOW_PRIVATE_WEBHOOKS"

// No event is published here, so even a broken guard dials nothing.
func TestLoopbackIsRefusedOnSavingHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{allowSetting: ""})
	api, receiver := cluster.API(), cluster.NewReceiver()
	cluster.DNS.Script("localhost", "127.0.0.1")
	cluster.DNS.Script("inside.example.test", "127.0.0.1")

	for _, host := range []string{
		"127.0.0.1",
		"::1",
		"::ffff:127.0.0.1",
		"::ffff:7f00:1",
		"0.0.0.0",
		"::",
		"localhost",
		"localhost.",
		"inside.example.test",
		"64:ff9b::7f00:1", // NAT64
		"2002:7f00:1::",   // 6to4
	} {
		response := api.Post("/v1/webhook_endpoints", harness.Object{"url": receiver.URLAt(host)})
		if assert.Equal(t, http.StatusUnprocessableEntity, response.Status, "%s: %s", host, response) {
			assert.Equal(t, "url", harness.Decode[harness.Problem](response).Param, host)
		}
	}
	assert.Empty(t, api.Endpoints())
}

func TestAllowingOneAddressLeavesItsNeighbourRefused(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Env{allowSetting: "127.0.0.2/32"})
	api, receiver := cluster.API(), cluster.NewReceiver()

	api.CreateEndpoint(receiver.URLAt("127.0.0.2"))
	api.CreateEndpoint(receiver.URLAt("::ffff:127.0.0.2"))

	for _, host := range []string{"127.0.0.3", "::ffff:127.0.0.3"} {
		response := api.Post("/v1/webhook_endpoints", harness.Object{"url": receiver.URLAt(host)})
		problem := response.ExpectProblem(http.StatusUnprocessableEntity)
		assert.Equal(t, "url", problem.Param)
		assert.Contains(t, problem.Detail, "127.0.0.3")
		assert.Contains(t, problem.Detail, allowSetting)
	}
}

func TestANameWhoseAnswerChangesAfterSavingIsRefusedOnConnecting(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, noRetries, harness.Env{allowSetting: "127.0.0.2/32"})
	api, receiver := cluster.API(), cluster.NewReceiver()
	cluster.DNS.Script("hooks.example.test", "127.0.0.2")
	endpoint := api.CreateEndpoint(receiver.URLAt("hooks.example.test"))

	cluster.DNS.Script("hooks.example.test", "127.0.0.1")
	attempt := api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoint, 1).Attempts[0]

	assert.Equal(t, "failed", attempt.Status)
	assert.Contains(t, attempt.Error, "127.0.0.1")
	assert.Contains(t, attempt.Error, allowSetting)
	assert.Zero(t, receiver.PeakConnections())
}

func TestAnAddressThatIsNoLongerAllowedIsRefusedOnConnecting(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, noRetries)
	api, receiver := cluster.API(), cluster.NewReceiver()
	cluster.DNS.Script("localhost", "127.0.0.1")
	var endpoints []harness.Endpoint
	for _, host := range []string{"127.0.0.1", "::ffff:127.0.0.1", "localhost."} {
		endpoints = append(endpoints, api.CreateEndpoint(receiver.URLAt(host)))
	}

	cluster.Node().Restart(harness.Env{allowSetting: ""})
	event := api.Publish("invoice.paid", `{}`)

	for _, endpoint := range endpoints {
		attempt := api.WaitForAttempts(event, endpoint, 1).Attempts[0]
		assert.Equal(t, "failed", attempt.Status, endpoint.URL)
		assert.Contains(t, attempt.Error, allowSetting, endpoint.URL)
	}
	assert.Zero(t, receiver.PeakConnections())
}
