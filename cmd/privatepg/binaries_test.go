package privatepg

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBinariesMatchTheData(t *testing.T) {
	t.Parallel()
	from := sources{
		installed: func() []binaries {
			return []binaries{{dir: "installed 18", major: 18}, {dir: "installed 15", major: 15}}
		},
		download: func(_ context.Context, major int) (binaries, error) {
			return binaries{dir: fmt.Sprint("downloaded ", major), major: major}, nil
		},
	}
	for major, want := range map[int]string{anyMajor: "installed 18", 15: "installed 15", 16: "downloaded 16"} {
		bin, err := from.choose(t.Context(), "", major)
		require.NoError(t, err)
		assert.Equal(t, want, bin.dir)
	}
}

func TestNamedBinariesAreChecked(t *testing.T) {
	fakeInstall := func(version string) string { return fakeBinaries(t, tempDir(t), version, 0o755) }

	_, err := sources{}.choose(t.Context(), fakeInstall("18beta1"), 18)
	assert.NoError(t, err)
	_, err = sources{}.choose(t.Context(), fakeInstall("16.2"), 15)
	assert.ErrorContains(t, err, "written by Postgres 15")
	_, err = sources{}.choose(t.Context(), fakeInstall("13.9"), anyMajor)
	assert.ErrorContains(t, err, "14 or newer")
	_, err = sources{}.choose(t.Context(), tempDir(t), anyMajor)
	assert.ErrorContains(t, err, "no Postgres server")
}

func TestInstalledFollowsALinkOnPath(t *testing.T) {
	dir, err := filepath.EvalSymlinks(fakeBinaries(t, tempDir(t), "14.1 (Homebrew)", 0o755))
	require.NoError(t, err)
	links := tempDir(t)
	require.NoError(t, os.Symlink(filepath.Join(dir, "postgres"), filepath.Join(links, "postgres")))
	t.Setenv("PATH", links)

	found, ok := Installed()
	assert.True(t, ok)
	assert.Equal(t, dir, found)
}

func TestWithNoBinariesTheErrorSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	mirror := httptest.NewServer(http.NotFoundHandler())
	defer mirror.Close()
	cache := tempDir(t)
	nothing := sources{
		installed: func() []binaries { return nil },
		download: func(ctx context.Context, major int) (binaries, error) {
			return downloadFrom(ctx, embedded.DownloadProvider{CacheDir: cache, BaseURL: mirror.URL}, cache, major)
		},
	}
	dir := tempDir(t)

	_, err := start(t.Context(), Config{Dir: dir}, nothing)
	assert.ErrorContains(t, err, "apt install postgresql,")
	assert.ErrorContains(t, err, "404")

	version := filepath.Join(dir, "postgres", "data", "PG_VERSION")
	writeFile(t, version, "14\n")
	_, err = start(t.Context(), Config{Dir: dir}, nothing)
	assert.ErrorContains(t, err, "apt install postgresql-14")
	assert.FileExists(t, version)
}

func TestADownloadUnpackedPrivatelyCanBeRun(t *testing.T) {
	cache := tempDir(t)
	released := errors.New("released")
	provider := embedded.ProviderFunc(func(_ context.Context, request embedded.BinaryRequest) (*embedded.Installation, error) {
		dir := filepath.Join(cache, "entry", "postgresql")
		fakeBinaries(t, filepath.Join(dir, "bin"), string(request.Version), 0o700)
		return &embedded.Installation{Dir: dir, Release: func() error { return released }}, nil
	})

	bin, err := downloadFrom(t.Context(), provider, cache, 16)
	require.NoError(t, err)
	assert.Equal(t, 16, bin.major)
	assert.ErrorIs(t, bin.release(), released)
}

// fakeBinaries can only tell their version. Tests that use them are not parallel, because a
// fork elsewhere while one is being written would make running it fail.
func fakeBinaries(t *testing.T, dir, version string, mode os.FileMode) string {
	t.Helper()
	for _, program := range []string{"postgres", "initdb"} {
		path := filepath.Join(dir, program)
		writeFile(t, path, fmt.Sprintf("#!/bin/sh\necho '%s (PostgreSQL) %s'\n", program, version))
		require.NoError(t, os.Chmod(path, mode))
	}
	return dir
}
