package store

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgxlisten"
)

// Every hint goes over one channel. Any payload but these is the token of a node that appended.
const (
	channel    = "hooklog"
	notify     = `SELECT pg_notify('` + channel + `', $1)`
	intakeHint = "intake"
	leasesHint = "leases"
	pingHint   = "ping"
)

const (
	pingEvery   = 10 * time.Second
	pingTimeout = 5 * time.Second // for the pools' pings too
)

// Signals are raised by notifications. They are only hints: each loop that waits on one also polls.
type Signals struct {
	Appended, Emitted, LeasesChanged Signal
}

func newSignals() Signals { return Signals{NewSignal(), NewSignal(), NewSignal()} }

// Listening reports whether notifications are known to arrive.
func (s *Store) Listening() bool { return s.listening.Load() }

// PollInterval is how long a loop may rely on its signal alone.
func (s *Store) PollInterval() time.Duration {
	if s.Listening() {
		return time.Second
	}
	return 200 * time.Millisecond
}

// Listen turns notifications into Signals until ctx ends.
func (s *Store) Listen(ctx context.Context) {
	if s.pooled {
		s.Log.Warn().Err(ErrNoDirectConnection).Msg("NOTIFY cannot pass a pooler, so this node polls and deliveries start later")
		return
	}
	heard := NewSignal()
	var socket atomic.Pointer[net.Conn]
	listener := &pgxlisten.Listener{
		ReconnectDelay: time.Second,
		Connect: func(ctx context.Context) (*pgx.Conn, error) {
			conn, err := s.ConnectDirect(ctx)
			if err == nil {
				socket.Store(new(conn.PgConn().Conn()))
			}
			return conn, err
		},
		LogError: func(ctx context.Context, err error) {
			if s.listening.Swap(false) && ctx.Err() == nil {
				s.Log.Warn().Err(err).Msg("lost the LISTEN connection; polling until it is back, so deliveries start later")
			}
		},
	}
	listener.Handle(channel, hints{s, heard})

	// pgxlisten never pings, so a link that drops silently would look quiet forever.
	go func() {
		for Sleep(ctx, pingEvery) {
			if conn := socket.Load(); conn != nil && s.deaf(ctx, heard) {
				s.Log.Warn().Msg("a test NOTIFY did not arrive; reconnecting, and polling meanwhile, so deliveries start later")
				s.listening.Store(false)
				_ = (*conn).Close()
			}
		}
	}()
	_ = listener.Listen(ctx) // returns only when ctx ends
}

// deaf reports whether a notification that was sent failed to come back.
func (s *Store) deaf(ctx context.Context, heard Signal) bool {
	pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	select {
	case <-heard: // from before the ping
	default:
	}
	_, _ = s.Work.Exec(pingCtx, notify, pingHint)
	return !heard.Wait(pingCtx, pingTimeout*2) && ctx.Err() == nil
}

// hints is the pgxlisten handler. It must not block.
type hints struct {
	store *Store
	heard Signal
}

func (h hints) HandleNotification(_ context.Context, n *pgconn.Notification, _ *pgx.Conn) error {
	h.heard.Raise()
	switch n.Payload {
	case pingHint, h.store.token:
	case intakeHint:
		h.store.Signals.Emitted.Raise()
	case leasesHint:
		h.store.Signals.LeasesChanged.Raise()
	default:
		h.store.Signals.Appended.Raise()
	}
	return nil
}

// HandleBacklog runs on every new connection, to make up for hints that were missed.
func (h hints) HandleBacklog(context.Context, string, *pgx.Conn) error {
	h.store.listening.Store(true)
	h.store.Signals.Appended.Raise()
	h.store.Signals.Emitted.Raise()
	return nil
}
