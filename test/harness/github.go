package harness

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	examplesPackage = "@octokit/webhooks-examples@7.6.1"
	examplesArchive = "octokit-webhooks-examples-7.6.1.tgz"
	examplesSHA256  = "89e6cb1c6345d32e3dd775617fa54effbdc26c859e514898d7728e95e9738280"
	examplesFile    = "package/api.github.com/index.json"
)

// Payload is an event's type and data, ready to publish.
type Payload struct{ Type, Data string }

// GitHubPayloads returns the real webhook payloads that Octokit's contributors
// have collected, indented as they are in its package. The first call on a
// machine fetches them with npm into the user's cache folder.
func GitHubPayloads(t testing.TB) []Payload {
	t.Helper()
	archive, err := cachedExamples()
	require.NoError(t, err, "this test needs %s: install npm and let it reach its registry once", examplesPackage)
	index, err := extract(archive, examplesFile)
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

func cachedExamples() ([]byte, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "hooklog", "testdata")
	path := filepath.Join(dir, examplesArchive)
	if archive, err := readExamples(path); err == nil {
		return archive, nil
	}

	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	pack := exec.Command("npm", "pack", "--ignore-scripts", examplesPackage)
	pack.Dir = dir
	if output, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("npm pack: %w\n%s", err, output)
	}
	return readExamples(path)
}

// readExamples checks the digest, so an interrupted download is fetched again.
func readExamples(path string) ([]byte, error) {
	archive, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if digest := fmt.Sprintf("%x", sha256.Sum256(archive)); digest != examplesSHA256 {
		return nil, fmt.Errorf("%s has SHA-256 %s, want %s", path, digest, examplesSHA256)
	}
	return archive, nil
}

func extract(archive []byte, name string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if err != nil {
			return nil, fmt.Errorf("find %s: %w", name, err)
		}
		if header.Name == name {
			return io.ReadAll(files)
		}
	}
}
