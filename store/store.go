// Package store is Hooklog's hold on Postgres: appending to and reading the
// log, notifications, leases, partitions and encryption.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/domain"
)

// Hooklog's advisory locks share one class, "hook" in ASCII. Package schema
// spells out the numbers of two of them.
const (
	lockClass       = 1752132715
	schemaLock      = 0
	headLock        = 1
	gateLock        = 2
	maintenanceLock = 3
)

// poolSize is the size of each of a node's two pools. Work is batched, so it needs few.
const poolSize = 8

// cachedStatements is pgx's default for each connection.
const cachedStatements = 512

// Timeout bounds each piece of background work, so that a connection which
// went silent is noticed.
const Timeout = 15 * time.Second

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Store is one node's connections. It is safe for concurrent use.
type Store struct {
	// Work serves appends, leases and dispatching, and Reads serves callers'
	// queries, so that a slow listing cannot hold up a delivery.
	Work, Reads *pgxpool.Pool
	Log         zerolog.Logger
	Signals     Signals

	direct      *pgx.ConnConfig
	pooled      bool   // even the direct URL leads to a transaction pooler
	token       string // marks this node's own notifications
	listening   atomic.Bool
	alone       atomic.Bool // its last renewal saw no other node, so its appends have nobody to notify
	commitsHang atomic.Bool // the last renewal of its leases timed out
	clock       atomic.Pointer[clockReading]
	diskFullAt  atomic.Pointer[time.Time] // when a write last found no room; nil while there is room

	links        links
	stopWatching context.CancelFunc
}

// ParseURL reads a connection string. Its error never repeats the password.
func ParseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || spillsPassword(url, config.ConnConfig) {
		return nil, errors.New("not a Postgres connection string, such as postgres://user:password@host:5432/database; " +
			"percent-encode any special characters in the password")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 5*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "hooklog")
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// An application's own URL may choose a mode that never asks for parameters' types, in which our arrays cannot be sent.
	if conn.DefaultQueryExecMode != pgx.QueryExecModeCacheDescribe {
		conn.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	}
	conn.StatementCacheCapacity, conn.DescriptionCacheCapacity = cachedStatements, cachedStatements
	conn.OnNotice = noteUnconfirmedCommit
	otherHost := func(f *pgconn.FallbackConfig) bool { return f.Host != conn.Host || f.Port != conn.Port }
	if conn.ValidateConnect == nil && slices.ContainsFunc(conn.Fallbacks, otherHost) {
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite // or the first host would do, even as a standby
	}
	config.MaxConns = poolSize
	config.PingTimeout = cmp.Or(config.PingTimeout, pingTimeout)
	config.BeforeClose = func(conn *pgx.Conn) {
		if conn.IsClosed() { // pgx would drain its socket for 15 seconds, and keep its place in the pool meanwhile
			_ = conn.PgConn().Conn().Close()
		}
	}
	return config, nil
}

// spillsPassword reports whether a bare @ or / in a URL's password has left the
// rest of it in the host or the database, which a failure to connect would print.
func spillsPassword(url string, conn *pgx.ConnConfig) bool {
	spilt := func(part string) bool { return strings.Contains(part, "@") && strings.Contains(url, part) }
	return strings.Contains(url, "://") && (spilt(conn.Host) || spilt(conn.Database))
}

// Open connects. directURL is needed only if url leads to a transaction pooler.
func Open(ctx context.Context, url, directURL string, log zerolog.Logger) (*Store, error) {
	work, err := ParseURL(url)
	if err != nil {
		return nil, fmt.Errorf("HOOKLOG_DATABASE_URL: %w", err)
	}
	direct, err := ParseURL(cmp.Or(directURL, url))
	if err != nil {
		return nil, fmt.Errorf("HOOKLOG_DIRECT_DATABASE_URL: %w", err)
	}
	s := &Store{Log: log, Signals: newSignals(), direct: direct.ConnConfig, token: domain.NewID("node")}

	var second *pgx.ConnConfig
	if directURL != "" && directURL != url {
		second = s.direct
	}
	var workPooled bool
	if workPooled, s.pooled, err = inspect(ctx, work.ConnConfig, second); err != nil {
		return nil, err
	}

	s.links.open = map[*link]sighting{}
	if !workPooled && !s.pooled {
		s.links.watch(work.ConnConfig)
	}
	if workPooled {
		work.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // its unnamed statements pass a pooler
	}
	reads := work.Copy()
	work.AfterConnect = func(_ context.Context, conn *pgx.Conn) error {
		presizeByteaArrays(conn.TypeMap())
		return nil
	}
	if !workPooled {
		reads.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, `SET jit = off`) // compiling takes longer than any of our queries
			return err
		}
	}
	if s.Work, err = pgxpool.NewWithConfig(ctx, work); err != nil {
		return nil, err
	}
	if s.Reads, err = pgxpool.NewWithConfig(ctx, reads); err != nil {
		return nil, err
	}
	ctx, s.stopWatching = context.WithCancel(context.WithoutCancel(ctx))
	go s.watchLinks(ctx)
	return s, nil
}

// Reconnect drops the pools' connections once one has failed: after a restart,
// a failover or a network fault, the others are no better.
func (s *Store) Reconnect() {
	s.Work.Reset()
	s.Reads.Reset()
}

// Close ends the pools' connections.
func (s *Store) Close() {
	s.stopWatching()
	s.Work.Close()
	s.Reads.Close()
}

// DirectConfig is the most direct way to the database that the settings give.
func (s *Store) DirectConfig() *pgx.ConnConfig { return s.direct.Copy() }

// ErrNoDirectConnection means that work which needs a session cannot be done.
var ErrNoDirectConnection = errors.New(
	"the database URL leads to a connection pooler: set HOOKLOG_DIRECT_DATABASE_URL to Postgres itself")

// ConnectDirect opens a session of the caller's own, for LISTEN, session locks or temporary tables.
func (s *Store) ConnectDirect(ctx context.Context) (*pgx.Conn, error) {
	if s.pooled {
		return nil, ErrNoDirectConnection
	}
	// An application's database often has these, and they would end a quiet listener or a long rebuild.
	config := s.DirectConfig()
	config.RuntimeParams["idle_session_timeout"], config.RuntimeParams["statement_timeout"] = "0", "0"
	return pgx.ConnectConfig(ctx, config)
}

// ConnectForMaintenance opens a session that holds the maintenance lock until
// it is closed, so that no two rebuilds or prunes overlap.
func (s *Store) ConnectForMaintenance(ctx context.Context) (*pgx.Conn, error) {
	conn, err := s.ConnectDirect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1, $2)`, lockClass, maintenanceLock); err != nil {
		conn.Close(ctx)
		return nil, fmt.Errorf("wait for other maintenance: %w", err)
	}
	return conn, nil
}
