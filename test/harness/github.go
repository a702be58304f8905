package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Payload is an event's type and data, ready to publish.
type Payload struct{ Type, Data string }

// GitHubPayloads returns the real webhook payloads that Octokit's contributors
// have collected, indented as they are in its package.
func GitHubPayloads(t testing.TB) []Payload {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(NPMPackage(t, "@octokit/webhooks-examples", "7.6.1"), "api.github.com", "index.json"))
	require.NoError(t, err)

	var webhooks []struct {
		Name     string
		Examples []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(index, &webhooks))
	var payloads []Payload
	for _, webhook := range webhooks {
		for _, example := range webhook.Examples {
			payloads = append(payloads, Payload{Type: "github." + webhook.Name, Data: string(example)})
		}
	}
	return payloads
}
