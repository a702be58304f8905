package e2e

import (
	"encoding/base64"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

var newEncryptionKey = base64.StdEncoding.EncodeToString([]byte("a second key of thirty-two bytes"))

func encryptionKeys(keys ...string) harness.Env {
	return harness.Env{"HOOKLOG_ENCRYPTION_KEYS": strings.Join(keys, ",")}
}

const wrappedDataKeys = `SELECT k::text FROM hooklog.data_keys k ORDER BY org`

func TestReencryptMovesToANewKeyWhileEventsFlow(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	receiver, serving := cluster.NewReceiver(), cluster.Node()
	endpoint := serving.API().CreateEndpoint(receiver.URL, harness.Object{"headers": harness.Object{"X-Token": "kept"}})

	// Nodes are replaced one by one, as behind a load balancer.
	var balancer sync.Mutex
	stop := publishSteadily(t, func(publish func(*harness.Client)) {
		balancer.Lock()
		defer balancer.Unlock()
		publish(serving.API())
	})
	replaceNode := func(keys ...string) {
		old, next := serving, cluster.StartNode(encryptionKeys(keys...))
		balancer.Lock()
		serving = next
		balancer.Unlock()
		old.Stop()
		receiver.WaitForEvent(next.API().Publish("invoice.paid", `{}`).ID)
	}
	replaceNode(harness.EncryptionKey, newEncryptionKey)
	replaceNode(newEncryptionKey, harness.EncryptionKey)
	both := encryptionKeys(newEncryptionKey, harness.EncryptionKey)
	assert.Contains(t, cluster.RunWith(both, "reencrypt").ExpectExit(0).Stdout(), "Moved 2 data keys")
	assert.Contains(t, cluster.RunWith(both, "reencrypt").ExpectExit(0).Stdout(), "Moved 0 data keys")
	replaceNode(newEncryptionKey)

	published := stop()
	serving.API().WaitUntilSettled()
	assert.Subset(t, receiver.EventIDs(), published)
	for _, request := range receiver.Requests() {
		require.NoError(t, request.Verify(endpoint.Secret))
		require.Equal(t, "kept", request.Header.Get("X-Token"))
	}
	assert.NotZero(t, cluster.RunWith(nil, "serve").ExitCode(), "the old key alone no longer opens anything")
}

func TestTheWrongEncryptionKeyIsRefusedAndDamagesNothing(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	receiver, db := cluster.NewReceiver(), cluster.SQL()
	endpoint := cluster.API().CreateEndpoint(receiver.URL)
	cluster.Node().Stop()
	event, before := db.Emit("invoice.paid", `{}`), harness.Column[string](db, wrappedDataKeys)

	for _, command := range []string{"serve", "reencrypt"} {
		process := cluster.RunWith(encryptionKeys(newEncryptionKey), command)
		assert.NotZero(t, process.ExitCode())
		assert.Regexp(t, "HOOKLOG_ENCRYPTION_KEYS lacks the key .* add it", process.Stderr())
		assert.NotContains(t, process.Stderr(), newEncryptionKey)
	}

	assert.Equal(t, before, harness.Column[string](db, wrappedDataKeys))
	cluster.Node().Restart()
	assert.NoError(t, receiver.WaitForEvent(event).Verify(endpoint.Secret))
}
