package harness

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Receiver is a customer's server on loopback. It records every request and
// answers from a script.
type Receiver struct {
	URL string

	t      testing.TB
	server *httptest.Server

	mu                   sync.Mutex
	replies              script[Reply]
	requests             []Request
	openConns, peakConns int
}

// NewReceiver starts a receiver that gives the replies in turn and repeats the
// last. Without any it answers 200.
func (c *Cluster) NewReceiver(replies ...Reply) *Receiver {
	return c.NewReceiverWith((*httptest.Server).Start, replies...)
}

// NewTLSReceiver is like NewReceiver, with a certificate that the nodes trust.
func (c *Cluster) NewTLSReceiver(replies ...Reply) *Receiver {
	return c.NewReceiverWith(func(server *httptest.Server) {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{c.certificate}}
		server.StartTLS()
	}, replies...)
}

// NewReceiverWith is like NewReceiver, but start adjusts and starts the server.
func (c *Cluster) NewReceiverWith(start func(*httptest.Server), replies ...Reply) *Receiver {
	r := &Receiver{t: c.t}
	r.Script(replies...)
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	r.server.Config.ConnState = r.countConnections
	r.server.Config.ErrorLog = log.New(io.Discard, "", 0) // tests break handshakes on purpose
	// Held replies end with the test, so they do not delay the nodes' stop.
	r.server.Config.BaseContext = func(net.Listener) context.Context { return c.t.Context() }
	start(r.server)
	r.URL = r.server.URL + "/webhooks"

	c.mu.Lock()
	defer c.mu.Unlock()
	c.receivers = append(c.receivers, r)
	return r
}

// URLAt returns the receiver's URL with another name or address as its host.
func (r *Receiver) URLAt(host string) string {
	r.t.Helper()
	target, err := url.Parse(r.URL)
	require.NoError(r.t, err)
	target.Host = net.JoinHostPort(host, target.Port())
	return target.String()
}

// Script replaces the replies, from the next request on.
func (r *Receiver) Script(replies ...Reply) {
	if len(replies) == 0 {
		replies = []Reply{OK}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies = script[Reply]{steps: replies}
}

// Requests returns what has arrived so far, answered or not, oldest first.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// EventIDs returns the event id of every request so far, repeats included.
func (r *Receiver) EventIDs() []string {
	var ids []string
	for _, request := range r.Requests() {
		ids = append(ids, request.EventID())
	}
	return ids
}

// Wait waits for at least count requests and returns all that have arrived.
func (r *Receiver) Wait(count int) []Request {
	r.t.Helper()
	WaitFor(r.t, fmt.Sprintf("%d requests", count), func() bool { return len(r.Requests()) >= count })
	return r.Requests()
}

// WaitForEvent waits for the first request that carries an event.
func (r *Receiver) WaitForEvent(id string) Request {
	r.t.Helper()
	index := -1
	WaitFor(r.t, id+" to arrive", func() bool {
		index = slices.Index(r.EventIDs(), id)
		return index >= 0
	})
	return r.Requests()[index]
}

// PeakConnections returns the most connections that were ever open at once.
func (r *Receiver) PeakConnections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peakConns
}

func (r *Receiver) serve(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return // the sender died mid-request, so nothing was delivered
	}
	r.mu.Lock()
	r.requests = append(r.requests, Request{At: time.Now(), Method: request.Method, Header: request.Header, Body: body})
	reply := r.replies.next()
	r.mu.Unlock()
	reply(w, request)
}

func (r *Receiver) countConnections(_ net.Conn, state http.ConnState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch state {
	case http.StateNew:
		r.openConns++
		r.peakConns = max(r.peakConns, r.openConns)
	case http.StateClosed, http.StateHijacked:
		r.openConns--
	}
}

func (r *Receiver) close() {
	r.server.CloseClientConnections()
	r.server.Close()
}
