package e2e

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestRealGitHubPayloadsArriveIntactAndVerify(t *testing.T) {
	t.Parallel()
	payloads := harness.GitHubPayloads(t)
	require.Greater(t, len(payloads), 300)
	cluster := harness.Start(t)
	api, db, receiver := cluster.API(), cluster.SQL(), cluster.NewReceiver()
	endpoint := api.CreateEndpoint(receiver.URL)

	sent := map[string]harness.Payload{}
	for _, payload := range payloads {
		sent[api.Publish(payload.Type, payload.Data).ID] = payload
		sent[db.Emit(payload.Type, payload.Data)] = payload
	}
	require.Len(t, sent, 2*len(payloads))

	for id, payload := range sent {
		request := receiver.WaitForEvent(id)
		event := request.Event(t)
		assert.NoError(t, request.Verify(endpoint.Secret), payload.Type)
		assert.Equal(t, payload.Type, event.Type)
		require.Equal(t, compact(t, payload.Data), compact(t, event.Payload()), payload.Type)
	}
}

// compact drops whitespace between tokens, the one change that data may undergo.
func compact(t *testing.T, data string) string {
	t.Helper()
	var compacted bytes.Buffer
	require.NoError(t, json.Compact(&compacted, []byte(data)))
	return compacted.String()
}
