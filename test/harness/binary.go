package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// binaryDir is made and removed by Main.
var binaryDir string

// Binary returns the path of the hooklog binary, which is built once a test run.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	require.NoError(t, err)
	return path
}

var buildBinary = sync.OnceValues(func() (string, error) {
	if binaryDir == "" {
		return "", errors.New("TestMain must call harness.Main")
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	if err := dependOnSources(root); err != nil {
		return "", fmt.Errorf("list the sources: %w", err)
	}

	path := filepath.Join(binaryDir, "hooklog")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false",
		"-race="+strconv.FormatBool(raceEnabled), "-o", path, "./cmd/hooklog")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build hooklog: %w\n%s", err, output)
	}
	return path, nil
})

// dependOnSources lists every folder of the module. The test cache notices what
// a test reads but not what its children read, so without this a cached pass
// would outlive a change to the product.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
}
