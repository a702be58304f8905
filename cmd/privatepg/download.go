package privatepg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// downloadable maps a major version to the release whose checksum the provider pins.
var downloadable = map[int]embedded.PostgresVersion{
	anyMajor: embedded.V17,
	15:       embedded.V15,
	16:       embedded.V16,
	17:       embedded.V17,
	18:       embedded.V18,
}

func download(ctx context.Context, major int) (binaries, error) {
	cache, err := downloadDir()
	if err != nil {
		return binaries{}, err
	}
	return downloadFrom(ctx, embedded.DownloadProvider{CacheDir: cache}, cache, major)
}

// downloadFrom takes binaries from a provider that unpacks them somewhere under cache.
func downloadFrom(ctx context.Context, provider embedded.BinaryProvider, cache string, major int) (binaries, error) {
	version, ok := downloadable[major]
	if !ok {
		return binaries{}, fmt.Errorf("there is no download of Postgres %d", major)
	}
	if err := makeFolder(cache); err != nil {
		return binaries{}, err
	}
	unpacked, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return binaries{}, err
	}
	if isRoot() {
		if err := shareDownload(cache, unpacked.Dir); err != nil {
			return binaries{}, errors.Join(err, unpacked.Release())
		}
	}
	bin, err := inspect(filepath.Join(unpacked.Dir, "bin"))
	if err != nil {
		return binaries{}, errors.Join(err, unpacked.Release())
	}
	bin.release = unpacked.Release
	return bin, nil
}

// shareDownload lets the account that runs Postgres use what the provider unpacked for
// root alone in dir, a folder under cache.
func shareDownload(cache, dir string) error {
	for parent := filepath.Dir(dir); len(parent) > len(cache); parent = filepath.Dir(parent) {
		if err := addPermissions(parent, 0o011); err != nil {
			return err
		}
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		ownerMay := info.Mode() & 0o500
		return addPermissions(path, ownerMay>>3|ownerMay>>6)
	})
}
