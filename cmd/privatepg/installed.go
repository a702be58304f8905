package privatepg

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

// packagedPlaces are where package managers put server binaries, which are often off PATH.
var packagedPlaces = []string{
	"/usr/lib/postgresql/*/bin",         // Debian and Ubuntu
	"/usr/pgsql-*/bin",                  // RHEL and Fedora, from the Postgres project's packages
	"/usr/libexec/postgresql*",          // Alpine
	"/opt/homebrew/opt/postgresql*/bin", // Homebrew on Apple silicon
	"/usr/local/opt/postgresql*/bin",    // Homebrew on Intel
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/usr/local/pgsql/bin", // built from source
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// Installed returns the folder of the binaries that a new server would use: those on PATH,
// else the newest in the usual places. It ignores versions older than Postgres 14.
func Installed() (binDir string, ok bool) {
	found := findInstalled()
	if len(found) == 0 {
		return "", false
	}
	return found[0].dir, true
}

// findInstalled lists the usable installations, best first.
func findInstalled() []binaries {
	var found []binaries
	for _, pattern := range packagedPlaces {
		dirs, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		for _, dir := range dirs {
			if bin, err := inspect(dir); err == nil {
				found = append(found, bin)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b binaries) int { return b.major - a.major })

	if bin, err := findOnPath(); err == nil {
		found = slices.Insert(found, 0, bin)
	}
	return found
}

// findOnPath follows links, since often only some of an installation's programs have one.
func findOnPath() (binaries, error) {
	link, err := exec.LookPath("postgres")
	if err != nil {
		return binaries{}, err
	}
	program, err := filepath.EvalSymlinks(link)
	if err != nil {
		return binaries{}, err
	}
	return inspect(filepath.Dir(program))
}

// inspect checks that dir holds a supported server, and not only the client programs. It
// asks as the account that would run the server, which may not reach all that root can.
func inspect(dir string) (binaries, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return binaries{}, err
	}
	bin := binaries{dir: dir, release: func() error { return nil }}
	if _, err := exec.LookPath(bin.path("initdb")); err != nil {
		return binaries{}, fmt.Errorf("no Postgres server in %s: %w", dir, err)
	}
	runner, err := defaultAccount()
	if err != nil {
		return binaries{}, err
	}
	output, err := runner.prepare(exec.Command(bin.path("postgres"), "--version")).CombinedOutput()
	if err != nil {
		return binaries{}, fmt.Errorf("run %s: %w\n%s", bin.path("postgres"), err, output)
	}
	match := versionPattern.FindSubmatch(output)
	if match == nil {
		return binaries{}, fmt.Errorf("%s reports no version: %q", bin.path("postgres"), output)
	}
	if bin.major, err = strconv.Atoi(string(match[1])); err != nil || bin.major < oldestMajor {
		return binaries{}, fmt.Errorf("%s holds Postgres %s, and %d or newer is needed", dir, match[1], oldestMajor)
	}
	return bin, nil
}
