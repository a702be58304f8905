package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/test/harness"
)

func TestRESTAndEmitHaveTheSameSizeLimit(t *testing.T) {
	t.Parallel()
	const limit = 1 << 20
	cluster := harness.Start(t)

	assertBothDeliver(t, cluster, dataOfSize(limit))
	assertBothRefuse(t, cluster, dataOfSize(limit+1), http.StatusRequestEntityTooLarge)
}

func TestEmitFollowsAConfiguredSizeLimit(t *testing.T) {
	t.Parallel()
	const limit = 4096
	cluster := harness.Start(t, harness.Env{"HOOKLOG_MAX_EVENT_BYTES": strconv.Itoa(limit)})

	assertBothDeliver(t, cluster, dataOfSize(limit))
	assertBothRefuse(t, cluster, dataOfSize(limit+1), http.StatusRequestEntityTooLarge)
}

func TestRESTAndEmitHaveTheSameDepthLimit(t *testing.T) {
	t.Parallel()
	const limit = 256
	cluster := harness.Start(t)

	assertBothDeliver(t, cluster, dataOfDepth(limit))
	assertBothRefuse(t, cluster, dataOfDepth(limit+1), http.StatusUnprocessableEntity)

	// Brackets that sit side by side, or in a string, are not depth.
	assertBothDeliver(t, cluster, `{"a":[`+strings.Repeat(`[],`, limit)+`[]]}`)
	assertBothDeliver(t, cluster, `{"a":"\\","b":"\"`+strings.Repeat(`[{`, limit)+`"}`)
	// Nor do those in a string take any away, and both kinds add up.
	assertBothRefuse(t, cluster, strings.Repeat(`{"}\"]":`, limit+1)+`1`+strings.Repeat(`}`, limit+1), http.StatusUnprocessableEntity)
	assertBothDeliver(t, cluster, strings.Repeat(`{"é":[`, limit/2)+strings.Repeat(`]}`, limit/2))
	assertBothRefuse(t, cluster, strings.Repeat(`{"é":[`, limit/2)+`[]`+strings.Repeat(`]}`, limit/2), http.StatusUnprocessableEntity)
	assertBothRefuse(t, cluster, dataOfDepth(100_000), http.StatusBadRequest) // deeper than either parser goes
}

func assertBothDeliver(t *testing.T, shared *harness.Cluster, data string) {
	t.Helper()
	cluster := shared.Subtest(t)
	api, receiver := cluster.API(), cluster.NewReceiver()
	api.CreateEndpoint(receiver.URL)

	api.Publish("invoice.paid", data)
	cluster.SQL().Emit("invoice.paid", data)

	for _, request := range receiver.Wait(2) {
		assert.True(t, request.Event(t).Payload() == data, "the data changed") // too long for a diff
	}
}

func assertBothRefuse(t *testing.T, cluster *harness.Cluster, data string, status int) {
	t.Helper()
	cluster.API().Post("/v1/events", harness.EventBody("invoice.paid", data)).ExpectProblem(status)
	refusal := cluster.SQL().ExpectError(`SELECT hooklog.emit('acme', 'test', 'invoice.paid', $1::text)`, data)
	assert.Regexp(t, `\bdata\b`, refusal.Message)
}

// dataOfSize has one character of two bytes, to catch a limit that counts characters.
func dataOfSize(bytes int) string {
	const open, shut = `{"a":"é`, `"}`
	return open + strings.Repeat("x", bytes-len(open)-len(shut)) + shut
}

// dataOfDepth counts the data's own braces as the first level.
func dataOfDepth(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `}`
}
