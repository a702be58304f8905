package store

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Why a database that answers may still take no events.
var (
	ErrReadOnly  = errors.New("the database is read-only: it is a standby, or has default_transaction_read_only on")
	ErrDiskFull  = errors.New("the database's disk is full")
	ErrNoStandby = errors.New("the database's commits do not finish: its synchronous standby is away or far behind")
)

const diskFull = "53100"

// retryDiskAfter spaces out the trial writes to a disk that was full.
const retryDiskAfter = 2 * time.Second

// NoteFailedAppend lets CheckWritable know of a full disk, which no read would reveal.
func (s *Store) NoteFailedAppend(err error) {
	if sqlState(err) == diskFull && s.diskFullAt.Swap(new(time.Now())) == nil {
		s.Log.Error().Err(err).Msg("the database's disk is full; this node is not ready until there is room")
	}
}

// CheckWritable fails if an append would. It needs no append to see that the
// trouble has passed, since a node that is not ready is sent none.
func (s *Store) CheckWritable(ctx context.Context) error {
	var readOnly, synchronous bool
	err := s.Work.QueryRow(ctx, `SELECT current_setting('transaction_read_only')::boolean, current_setting('synchronous_standby_names') <> ''`).
		Scan(&readOnly, &synchronous)
	if err != nil {
		return fmt.Errorf("ask whether the database takes writes: %w", err)
	}
	if readOnly {
		s.Work.Reset() // a new session may find the new primary, or the setting lifted
		return ErrReadOnly
	}
	if synchronous && s.commitsHang.Load() {
		return ErrNoStandby
	}

	fullAt, now := s.diskFullAt.Load(), new(time.Now())
	if fullAt == nil {
		return nil
	}
	if now.Sub(*fullAt) < retryDiskAfter || !s.diskFullAt.CompareAndSwap(fullAt, now) {
		return ErrDiskFull
	}
	if err := s.TryDisk(ctx); errors.Is(err, ErrDiskFull) || IsUnavailable(err) {
		return ErrDiskFull
	}
	s.diskFullAt.CompareAndSwap(now, nil) // also if the trial was not allowed: the next append will tell
	return nil
}

// TryDisk writes about 2 MB, and keeps nothing. They go to a file of their own,
// since a row in one of our tables might fit a page that is already there.
func (s *Store) TryDisk(ctx context.Context) error {
	_, err := s.Work.Exec(ctx, `CREATE TEMPORARY TABLE room ON COMMIT DROP AS SELECT repeat('x', 1000) FROM generate_series(1, 2000)`)
	if sqlState(err) == diskFull {
		return ErrDiskFull
	}
	return err
}
