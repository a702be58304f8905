package wire

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// idleTimeout is under the minute after which many load balancers and NATs forget a connection.
	idleTimeout = 30 * time.Second
	sweepEvery  = 5 * time.Second
	maxIdle     = 4096 // in the whole process
)

var idleCount atomic.Int64

// pool holds idle connections. The zero value is ready, and one that is
// dropped closes its connections in time by itself.
type pool struct {
	mu       sync.Mutex
	conns    map[origin][]*conn // oldest first
	sweeping bool
}

// take prefers the newest, so that those a burst left over can time out.
func (p *pool) take(to origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.conns[to]
	if len(conns) == 0 {
		return nil
	}
	newest := conns[len(conns)-1]
	p.conns[to] = slices.Delete(conns, len(conns)-1, len(conns))
	idleCount.Add(-1)
	return newest
}

func (p *pool) put(to origin, c *conn) {
	if idleCount.Load() >= maxIdle {
		c.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.sweeping {
		p.conns, p.sweeping = map[origin][]*conn{}, true
		time.AfterFunc(sweepEvery, p.sweep)
	}
	c.idleSince = time.Now()
	p.conns[to] = append(p.conns[to], c)
	idleCount.Add(1)
}

func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for to, conns := range p.conns {
		for len(conns) > 0 && time.Since(conns[0].idleSince) > idleTimeout {
			conns[0].close()
			conns[0], conns = nil, conns[1:]
			idleCount.Add(-1)
		}
		if p.conns[to] = conns; len(conns) == 0 {
			delete(p.conns, to)
		}
	}
	if p.sweeping = len(p.conns) > 0; p.sweeping {
		time.AfterFunc(sweepEvery, p.sweep)
	}
}
