package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/domain"
)

// Append is a transaction that holds the head lock. Only one is open across
// all nodes, which is what puts positions in commit order.
type Append struct {
	Conn  *pgx.Conn       // for reads, which do not see what is queued in Batch
	Batch *pgx.Batch      // goes out with the commit, in one round trip
	Head  domain.Position // the last position before this append
	Now   domain.Position // the clock; no position of this append is lower

	store *Store
	last  domain.Position
}

// ErrCommitUnknown wraps a failure that leaves open whether the append committed.
var ErrCommitUnknown = errors.New("the connection failed during the commit")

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
	case err == nil || ctx.Err() != nil || errors.Is(err, ErrCommitUnknown):
		return err
	case sqlState(err) == noPartition:
		if err := s.AddPartitions(ctx); err != nil {
			return err
		}
	case IsUnavailable(err):
		s.Work.Reset() // after a restart or a failover, the other connections are no better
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
	if a.last > a.Head {
		a.Batch.Queue(`INSERT INTO hooklog.heads VALUES ($1)`, a.last)
	}
	a.Batch.Queue(`COMMIT`)
	err = conn.SendBatch(ctx, a.Batch).Close()
	if err != nil && conn.IsClosed() {
		return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
	}
	return err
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
	if facts.Len() > len(facts.Attempts) { // attempts concern only the node that made them
		a.Batch.Queue(notify, a.store.token)
	}
}

// stallLimit is how long a node may hold the head lock without talking to Postgres.
const stallLimit = 3 * time.Second

// An append is flushed before it is acknowledged, even where the database's default says not to.
const prepareAppend = `SELECT ` + useIndexes + `, set_config('lock_timeout', '1s', true),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`

func (s *Store) takeHead(ctx context.Context, conn *pgx.Conn) (*Append, error) {
	for {
		a := &Append{Conn: conn, Batch: new(pgx.Batch), store: s}
		var now domain.Position
		begin := new(pgx.Batch)
		begin.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
		begin.Queue(prepareAppend)
		// The lock has a statement of its own: a statement's snapshot predates its wait.
		begin.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, lockClass, headLock)
		begin.Queue(selectHead).QueryRow(ScanInto(&a.Head, &now))
		err := conn.SendBatch(ctx, begin).Close()
		if err == nil {
			s.setClock(now)
			a.Now, a.last = max(now, a.Head+1), a.Head
			return a, nil
		}
		if sqlState(err) != lockNotAvailable {
			return nil, fmt.Errorf("take the head lock: %w", err)
		}
		rollback(ctx, conn)
		if err := s.evict(ctx, conn, headLock, stallLimit); err != nil {
			return nil, err
		}
	}
}

// evict ends the backend that holds a lock, if it has waited that long for its
// client. No server timeout covers a node that froze in the middle of a pipeline.
func (s *Store) evict(ctx context.Context, q Querier, lock int, stalled time.Duration) error {
	ended, err := q.Exec(ctx, `
		SELECT pg_terminate_backend(pid)
		FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND (classid, objid, objsubid) = ($1, $2, 2) AND mode = 'ExclusiveLock' AND granted
		  AND datname = current_database() AND pid <> pg_backend_pid()
		  AND wait_event_type = 'Client' AND state_change <= clock_timestamp() - $3::interval`,
		lockClass, lock, stalled)
	if err != nil {
		return fmt.Errorf("end a stalled node's connection: %w", err)
	}
	if ended.RowsAffected() > 0 {
		s.Log.Warn().Msg("ended the connection of a stalled node that held a lock")
	}
	return nil
}

// rollback ends any open transaction. If it fails, the pool drops the connection.
func rollback(ctx context.Context, conn *pgx.Conn) {
	if conn.PgConn().TxStatus() != 'I' {
		_, _ = conn.Exec(ctx, `ROLLBACK`)
	}
}
