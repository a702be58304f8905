package dispatch

import (
	"bytes"
	"context"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// target is an endpoint made ready to send to. It is shared, and never changed.
type target struct {
	endpoint    *domain.Endpoint
	credentials *domain.Credentials
	client      *wire.Client
	destination wire.Destination
	header      wire.Header
	hidden      [][]byte // write-only values that a receiver might echo
}

// prepare decrypts and parses what sending needs. last is the endpoint's previous target, or nil.
func (s *Sender) prepare(ctx context.Context, endpoint *domain.Endpoint, last *target) (*target, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	t := &target{endpoint: endpoint, client: s.clients[endpoint.Mode], destination: wire.NewDestination(address)}
	if last != nil && bytes.Equal(last.endpoint.Sealed, endpoint.Sealed) {
		t.credentials = last.credentials
	} else {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		defer cancel()
		if t.credentials, err = s.Keyring.Open(ctx, s.Store.Work, endpoint); err != nil {
			return nil, err
		}
	}
	t.header = s.fixedHeader(t.credentials)
	for _, value := range t.credentials.WriteOnly() {
		t.hidden = append(t.hidden, []byte(value))
	}
	return t, nil
}

// excerpt is the start of a response. A receiver that echoes its request does not get credentials into the log.
func (t *target) excerpt(response []byte) []byte {
	for _, value := range t.hidden {
		if bytes.Contains(response, value) {
			response = bytes.ReplaceAll(response, value, []byte("[redacted]"))
		}
	}
	return append([]byte(nil), response[:min(len(response), domain.ResponseExcerptBytes)]...)
}

// targetCache holds a queue's target. Unlike the rest of the queue, workers use it without the dispatcher's lock.
type targetCache struct {
	preparing sync.Mutex
	current   atomic.Pointer[target]
}

func (c *targetCache) cached(endpoint *domain.Endpoint) *target {
	if t := c.current.Load(); t != nil && t.endpoint == endpoint {
		return t
	}
	return nil
}

func (c *targetCache) prepare(ctx context.Context, sender *Sender, endpoint *domain.Endpoint) error {
	c.preparing.Lock()
	defer c.preparing.Unlock()
	if c.cached(endpoint) != nil {
		return nil
	}
	t, err := sender.prepare(ctx, endpoint, c.current.Load())
	if err == nil {
		c.current.Store(t)
	}
	return err
}
