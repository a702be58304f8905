package store

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// suspectAfter is how long a connection may wait for Postgres before we ask what its backend is doing.
	suspectAfter = 2 * time.Second
	// writeChunk cuts up a large write, so that a slow network shows progress.
	writeChunk = 256 << 10
)

// link is a socket to Postgres that knows whether it is waiting, and whether anything moves.
type link struct {
	net.Conn
	links   *links
	waiting atomic.Int32 // reads and writes under way
	moves   atomic.Int64 // reads and writes begun or ended
}

func (l *link) track(waiting int32) {
	l.moves.Add(1)
	l.waiting.Add(waiting)
}

func (l *link) Read(p []byte) (int, error) {
	l.track(+1)
	defer l.track(-1)
	return l.Conn.Read(p)
}

func (l *link) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, writeChunk) {
		l.track(+1)
		n, err := l.Conn.Write(chunk)
		l.track(-1)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (l *link) Close() error {
	l.links.mu.Lock()
	delete(l.links.open, l)
	l.links.mu.Unlock()
	return l.Conn.Close()
}

// links finds the connections that a firewall, a proxy or a dead host has
// dropped without a word. No timeout can tell those from a slow query, but Postgres can.
type links struct {
	mu   sync.Mutex
	open map[*link]sighting
}

// sighting is a link's backend, and when the link was last seen idle or moving.
type sighting struct {
	pid   uint32
	moves int64
	at    time.Time
}

// watch covers the connections made from config, which must lead to Postgres itself.
func (ls *links) watch(config *pgx.ConnConfig) {
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &link{Conn: conn, links: ls}, nil
	}
	config.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		socket := conn.Conn()
		if encrypted, ok := socket.(*tls.Conn); ok {
			socket = encrypted.NetConn()
		}
		ls.mu.Lock()
		defer ls.mu.Unlock()
		ls.open[socket.(*link)] = sighting{pid: conn.PID(), at: time.Now()}
		return nil
	}
}

// suspects lists the links that have waited for suspectAfter with nothing moving.
func (ls *links) suspects() map[*link]sighting {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	suspects := map[*link]sighting{}
	for l, last := range ls.open {
		if moves := l.moves.Load(); moves != last.moves || l.waiting.Load() == 0 {
			ls.open[l] = sighting{last.pid, moves, time.Now()}
		} else if time.Since(last.at) >= suspectAfter {
			suspects[l] = last
		}
	}
	return suspects
}

// watchLinks closes silently dropped connections until ctx ends. Whatever waited on one then fails at once.
func (s *Store) watchLinks(ctx context.Context) {
	for Sleep(ctx, suspectAfter/4) {
		suspects := s.links.suspects()
		if len(suspects) == 0 {
			continue
		}
		working, err := s.workingBackends(ctx)
		if _, answered := errors.AsType[*pgconn.PgError](err); answered {
			Sleep(ctx, suspectAfter) // Postgres is there but will not say, with too many clients for one
			continue
		}
		dropped := 0
		for l, last := range suspects {
			if !slices.Contains(working, last.pid) && l.moves.Load() == last.moves {
				_ = l.Close()
				dropped++
			}
		}
		if dropped == 0 {
			Sleep(ctx, suspectAfter) // a slow query: do not add a connection to Postgres's load twice a second
			continue
		}
		s.Log.Warn().Int("connections", dropped).Msg("connections to Postgres went silent; reconnecting")
		s.Reconnect()
	}
}

// workingBackends asks on a new connection which backends are not just waiting for their clients.
func (s *Store) workingBackends(ctx context.Context) ([]uint32, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	conn, err := s.ConnectDirect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, `
		SELECT pid FROM pg_stat_activity
		WHERE wait_event_type IS DISTINCT FROM 'Client' OR state_change > clock_timestamp() - $1::interval`, suspectAfter/2)
	return pgx.CollectRows(rows, pgx.RowTo[uint32])
}
