package harness

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Link is the network between a client and a Postgres: a relay on loopback that a test can break.
// Connections made after a fault work as usual. Its methods may be called from any goroutine.
type Link struct {
	listener net.Listener
	target   func() string

	mu    sync.Mutex
	pipes map[*pipe]bool
	trap  atomic.Pointer[trap]
}

// pipe is one relayed connection.
type pipe struct {
	client, server  net.Conn
	silent, listens atomic.Bool
}

// trap silences the first connection that sends a text, just before it.
type trap struct {
	text   []byte
	sprung chan struct{}
}

// NewLink relays to the address that target gives at the time, until the test ends.
func NewLink(t testing.TB, target func() string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &Link{listener: listener, target: target, pipes: map[*pipe]bool{}}
	t.Cleanup(func() {
		_ = listener.Close()
		l.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(client)
		}
	}()
	return l
}

// Address is where clients connect.
func (l *Link) Address() string { return l.listener.Addr().String() }

// Cut closes every connection, so that both ends notice.
func (l *Link) Cut() { l.each((*pipe).close) }

// Silence drops all that the open connections carry from now on, a close included, so that neither end is told.
func (l *Link) Silence() { l.each(func(p *pipe) { p.silent.Store(true) }) }

// SilenceListeners is Silence for the connections that have run LISTEN.
func (l *Link) SilenceListeners() {
	l.each(func(p *pipe) {
		if p.listens.Load() {
			p.silent.Store(true)
		}
	})
}

// SilenceAt silences the next connection that sends a text, having passed on all before it. The channel closes then.
func (l *Link) SilenceAt(text string) <-chan struct{} {
	set := &trap{[]byte(text), make(chan struct{})}
	l.trap.Store(set)
	return set.sprung
}

func (l *Link) each(do func(*pipe)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for p := range l.pipes {
		do(p)
	}
}

func (l *Link) relay(client net.Conn) {
	server, err := net.Dial("tcp", l.target())
	if err != nil {
		_ = client.Close()
		return
	}
	p := &pipe{client: client, server: server}
	l.mu.Lock()
	l.pipes[p] = true
	l.mu.Unlock()

	var directions sync.WaitGroup
	directions.Go(func() { l.carry(p, client, server) })
	directions.Go(func() { l.carry(p, server, client) })
	directions.Wait()
	p.close()
	l.mu.Lock()
	delete(l.pipes, p)
	l.mu.Unlock()
}

func (l *Link) carry(p *pipe, from, to net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !p.silent.Load() {
			data := buffer[:n]
			if from == p.client {
				data = l.inspect(p, data)
			}
			_, _ = to.Write(data) // the other direction notices a failure
		}
		if err != nil {
			if !p.silent.Load() {
				p.close()
			}
			return
		}
	}
}

// inspect returns as much of what a client sent as may pass.
func (l *Link) inspect(p *pipe, data []byte) []byte {
	if len(data) < 100 && bytes.Contains(bytes.ToLower(data), []byte("listen ")) {
		p.listens.Store(true)
	}
	if set := l.trap.Load(); set != nil {
		if before, _, found := bytes.Cut(data, set.text); found && l.trap.CompareAndSwap(set, nil) {
			p.silent.Store(true)
			close(set.sprung)
			return before
		}
	}
	return data
}

func (p *pipe) close() {
	_ = p.client.Close()
	_ = p.server.Close()
}
