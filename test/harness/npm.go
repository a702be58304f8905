package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// NPMPackage returns the folder of a pinned npm package. The first call on a
// machine installs it into the user's cache folder.
func NPMPackage(t testing.TB, name, version string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	home := filepath.Join(cache, "hooklog", "npm", name+"@"+version)
	folder := filepath.Join(home, "node_modules", name)
	if _, err := os.Stat(folder); err == nil {
		return folder
	}

	// It appears whole or not at all, so an interrupted install is done again.
	require.NoError(t, os.MkdirAll(filepath.Dir(home), 0o755))
	staging, err := os.MkdirTemp(filepath.Dir(home), "staging-")
	require.NoError(t, err)
	defer os.RemoveAll(staging)
	output, err := exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", staging, name+"@"+version).CombinedOutput()
	require.NoError(t, err, "this test needs %s: install npm and let it reach its registry once\n%s", name, output)
	_ = os.Rename(staging, home) // fails if another test got there first
	require.DirExists(t, folder)
	return folder
}
