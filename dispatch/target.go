package dispatch

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// target is an endpoint made ready to send to. It is shared, and never changed.
type target struct {
	endpoint    *domain.Endpoint
	credentials *domain.Credentials
	url         *url.URL
	transport   http.RoundTripper
	hidden      [][]byte // write-only values that a receiver might echo
}

// prepare decrypts and parses what sending needs. last is the endpoint's previous target, or nil.
func (s *Sender) prepare(ctx context.Context, endpoint *domain.Endpoint, last *target) (t *target, err error) {
	t = &target{endpoint: endpoint, transport: s.transports[endpoint.Mode]}
	if t.url, err = url.Parse(endpoint.URL); err != nil {
		return nil, err
	}
	if last != nil && bytes.Equal(last.endpoint.Sealed, endpoint.Sealed) {
		t.credentials = last.credentials
	} else {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		defer cancel()
		if t.credentials, err = s.Keyring.Open(ctx, s.Store.Work, endpoint); err != nil {
			return nil, err
		}
	}
	for _, value := range t.credentials.WriteOnly() {
		t.hidden = append(t.hidden, []byte(value))
	}
	return t, nil
}

// redact keeps a receiver that echoes its request from putting credentials in the log.
func (t *target) redact(response []byte) []byte {
	for _, value := range t.hidden {
		if bytes.Contains(response, value) {
			response = bytes.ReplaceAll(response, value, []byte("[redacted]"))
		}
	}
	return response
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
