package privatepg

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// DefaultDir is where this user's data is kept unless they choose a folder. For root it is
// a system folder, because the account that runs Postgres cannot enter root's home.
func DefaultDir() (string, error) {
	if isRoot() {
		return "/var/lib/hooklog", nil
	}
	if dataHome := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dataHome) {
		return filepath.Join(dataHome, "hooklog"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("choose a data folder: %w", err)
	}
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "hooklog"), nil
	}
	return filepath.Join(home, ".local", "share", "hooklog"), nil
}

// downloadDir is shared by all of a user's servers, so that each version is fetched once.
func downloadDir() (string, error) {
	if isRoot() {
		return "/var/cache/hooklog-postgres", nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("choose a download folder: %w", err)
	}
	return filepath.Join(cache, "hooklog-postgres"), nil
}

// makeFolder creates a private folder that the account running Postgres can pass through.
func makeFolder(dir string) error {
	if !isRoot() {
		return os.MkdirAll(dir, 0o700)
	}
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return err
	}
	// The folder may have existed already, or a umask may have narrowed it.
	return addPermissions(dir, 0o011)
}

func addPermissions(path string, bits os.FileMode) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode()&bits == bits {
		return nil
	}
	return os.Chmod(path, info.Mode()|bits)
}
