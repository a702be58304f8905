package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/hooklog/hooklog/domain"
)

// Append is a transaction that holds the head lock. Only one is open across
// all nodes, which is what puts positions in commit order.
type Append struct {
	Conn  Querier         // for reads, which do not see what is queued in Batch
	Batch *pgx.Batch      // goes out with the commit, in one round trip
	Head  domain.Position // the last position before this append
	Now   domain.Position // the clock; no position of this append is lower

	store *Store
	last  domain.Position
}

// ErrCommitUnknown wraps a failure that leaves open whether the append committed.
var ErrCommitUnknown = errors.New("the commit was not confirmed")

// Append runs fill under the head lock, and commits what it queued. fill may
// run again if nothing was committed.
func (s *Store) Append(ctx context.Context, fill func(*Append) error) error {
	once := func() error {
		conn, err := s.Work.Acquire(ctx)
		if err != nil {
			return err
		}
		defer conn.Release()
		return s.AppendOn(ctx, conn.Conn(), fill)
	}
	err := once()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil || errors.Is(err, ErrCommitUnknown):
		s.Reconnect()
		return err
	case sqlState(err) == noPartition:
		if err := s.AddPartitions(ctx); err != nil {
			return err
		}
	case IsUnavailable(err):
		s.Reconnect()
	default:
		return err
	}
	return once()
}

// AppendOn is Append on the caller's connection, with no second try.
func (s *Store) AppendOn(ctx context.Context, conn *pgx.Conn, fill func(*Append) error) error {
	defer rollback(ctx, conn)
	a, err := s.takeHead(ctx, conn)
	if err != nil {
		return err
	}
	if err := fill(a); err != nil {
		return err
	}
	return a.commit(ctx, conn)
}

// ErrNeedsLock means that AppendAfter committed nothing, and Append should be used.
var ErrNeedsLock = errors.New("the append must be prepared under the head lock")

// AppendAfter is Append in one round trip, for a node that expects to find the
// log at head. fill runs before the lock is taken, so its Conn is nil: if it has
// to read, it returns ErrNeedsLock.
func (s *Store) AppendAfter(ctx context.Context, head domain.Position, fill func(*Append) error) error {
	a := &Append{Batch: beginAppend(), Head: head, Now: max(s.Now(), head+1), store: s, last: head}
	var now domain.Position
	a.Batch.Queue(`SELECT hooklog.clock() FROM hooklog.expect_head($1)`, head).QueryRow(ScanInto(&now))
	if err := fill(a); err != nil {
		return err
	}
	conn, err := s.Work.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	defer rollback(ctx, conn.Conn())

	asked := time.Now()
	switch err := a.commit(ctx, conn.Conn()); {
	case err == nil:
		s.setClock(now, asked)
		return nil
	case errors.Is(err, ErrCommitUnknown):
		s.Reconnect()
		return err
	default:
		return ErrNeedsLock
	}
}

func (a *Append) commit(ctx context.Context, conn *pgx.Conn) error {
	if a.last > a.Head {
		a.Batch.Queue(`INSERT INTO hooklog.heads VALUES ($1)`, a.last)
	} else {
		// An answer may rest on an earlier commit that no synchronous standby has
		// confirmed, a repeated publish for one. Only a commit that writes waits for that.
		a.Batch.Queue(`UPDATE hooklog.heads SET position = position WHERE position = $1`, a.Head)
	}
	a.Batch.Queue(`COMMIT`)
	err := conn.SendBatch(ctx, a.Batch).Close()
	if warning, ok := conn.PgConn().CustomData()[unconfirmedCommit].(error); ok {
		err = warning
		_ = conn.Close(ctx)
	}
	if err != nil && conn.IsClosed() {
		return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
	}
	return err
}

const unconfirmedCommit = "unconfirmed commit"

// noteUnconfirmedCommit marks a connection whose wait for a synchronous standby
// was cancelled. Postgres reports such a commit as a success, with only a warning.
func noteUnconfirmedCommit(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[unconfirmedCommit] = errors.New(notice.Message)
	}
}

// Next hands out the next position.
func (a *Append) Next() domain.Position {
	a.last = max(a.last+1, a.Now)
	return a.last
}

// Last is the last position handed out, or Head.
func (a *Append) Last() domain.Position { return a.last }

// Write queues the facts for the log, and the hint to other nodes.
func (a *Append) Write(facts *domain.Facts) {
	Events.queueInsert(a.Batch, facts.Events)
	Duplicates.queueInsert(a.Batch, facts.Duplicates)
	Changes.queueInsert(a.Batch, facts.Changes)
	Attempts.queueInsert(a.Batch, facts.Attempts)
	Steps.queueInsert(a.Batch, facts.Steps)
	if facts.Len() > len(facts.Attempts) && !a.store.alone.Load() { // attempts concern only the node that made them
		a.Batch.Queue(notify, a.store.token)
	}
}

// rollback ends any open transaction. If it fails, the pool drops the connection.
func rollback(ctx context.Context, conn *pgx.Conn) {
	if conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`)
	}
}
