package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

// ErrInUse means that another server is running in the same folder.
var ErrInUse = errors.New("in use by another process")

const pollInterval = 20 * time.Millisecond

// tryLock takes an exclusive lock on the file at path, or returns ErrInUse. The kernel
// frees the lock when the last process that has the returned file open closes it or
// dies, so a crash leaves nothing stale.
func tryLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrInUse
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}

// awaitLock is tryLock with patience.
func awaitLock(ctx context.Context, path string, patience time.Duration) (*os.File, error) {
	deadline := time.Now().Add(patience)
	for {
		file, err := tryLock(path)
		if !errors.Is(err, ErrInUse) || time.Now().After(deadline) {
			return file, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
