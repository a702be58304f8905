package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	examplesVersion = "7.6.1"
	examplesFile    = "package/api.github.com/index.json"
)

// GitHubPayloads returns the real webhook bodies of the npm package @octokit/webhooks-examples
// whose compact size is within the bounds.
func GitHubPayloads(ctx context.Context, minBytes, maxBytes int) (Payloads, error) {
	archive, err := fetchExamples(ctx)
	if err != nil {
		return nil, err
	}
	index, err := exec.CommandContext(ctx, "tar", "-xzOf", archive, examplesFile).Output()
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", archive, err)
	}
	var webhooks []struct{ Examples []json.RawMessage }
	if err := json.Unmarshal(index, &webhooks); err != nil {
		return nil, fmt.Errorf("decode %s: %w", examplesFile, err)
	}

	var payloads Payloads
	for _, webhook := range webhooks {
		for _, example := range webhook.Examples {
			var compact bytes.Buffer
			if err := json.Compact(&compact, example); err != nil {
				return nil, fmt.Errorf("compact an example: %w", err)
			}
			if minBytes <= compact.Len() && compact.Len() <= maxBytes {
				payloads = append(payloads, compact.Bytes())
			}
		}
	}
	if len(payloads) == 0 {
		return nil, fmt.Errorf("%s has no example of %d to %d bytes", archive, minBytes, maxBytes)
	}
	return payloads, nil
}

// fetchExamples returns the path of the package's archive, which it keeps in the user's cache.
func fetchExamples(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache folder: %w", err)
	}
	dir := filepath.Join(cache, "hooklog")
	archive := filepath.Join(dir, "octokit-webhooks-examples-"+examplesVersion+".tgz")
	if _, err := os.Stat(archive); err == nil {
		return archive, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("make the cache folder: %w", err)
	}
	pack := exec.CommandContext(ctx, "npm", "pack", "@octokit/webhooks-examples@"+examplesVersion, "--pack-destination", dir)
	if output, err := pack.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetch the GitHub examples with npm: %w\n%s", err, output)
	}
	return archive, nil
}
