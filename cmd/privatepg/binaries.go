package privatepg

import (
	"context"
	"fmt"
	"path/filepath"
)

const (
	oldestMajor = 14
	// anyMajor stands for the version of a cluster that does not exist yet.
	anyMajor = 0
)

// binaries is one installation of the Postgres server.
type binaries struct {
	dir   string
	major int
	// release lets a download cache forget the files, once nothing runs them.
	release func() error
}

func (b binaries) path(program string) string { return filepath.Join(b.dir, program) }

// canRun reports whether the binaries can open data of that major version.
func (b binaries) canRun(major int) bool { return major == anyMajor || major == b.major }

// sources are the places that binaries come from.
type sources struct {
	installed func() []binaries
	download  func(ctx context.Context, major int) (binaries, error)
}

func systemSources() sources {
	return sources{installed: findInstalled, download: download}
}

// choose finds binaries for data of the given major version: those in the named folder if
// there is one, else installed ones, else downloaded ones.
func (s sources) choose(ctx context.Context, named string, major int) (binaries, error) {
	if named != "" {
		bin, err := inspect(named)
		if err == nil && !bin.canRun(major) {
			return binaries{}, fmt.Errorf("the data was written by Postgres %d, but %s holds Postgres %d", major, named, bin.major)
		}
		return bin, err
	}
	for _, bin := range s.installed() {
		if bin.canRun(major) {
			return bin, nil
		}
	}
	bin, err := s.download(ctx, major)
	if err != nil {
		return binaries{}, fmt.Errorf("%s; downloading it failed: %w", installAdvice(major), err)
	}
	return bin, nil
}

func installAdvice(major int) string {
	if major == anyMajor {
		return fmt.Sprintf("install Postgres %d or newer (apt install postgresql, dnf install postgresql-server or brew install postgresql@17)", oldestMajor)
	}
	return fmt.Sprintf("install Postgres %[1]d, which wrote the existing data (apt install postgresql-%[1]d or brew install postgresql@%[1]d), or choose another data folder", major)
}
