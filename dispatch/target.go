package dispatch

import (
	"bytes"
	"context"
	"crypto/tls"
	"net/url"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/filter"
	"github.com/hooklog/hooklog/store"
)

// target is an endpoint made ready to send to. It is shared, and never changed.
type target struct {
	endpoint    *domain.Endpoint
	credentials *domain.Credentials
	filter      *filter.Filter // or nil
	client      *wire.Client
	tokens      *tokenSource // or nil
	destination wire.Destination
	header      wire.Header
	signers     []signer
	hidden      []string // write-only values that a receiver might echo
}

// prepare decrypts and parses what sending needs. last is the endpoint's previous target, or nil.
func (s *Sender) prepare(ctx context.Context, endpoint *domain.Endpoint, last *target) (*target, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, err
	}
	t := &target{endpoint: endpoint, destination: wire.NewDestination(address)}
	if last != nil && bytes.Equal(last.endpoint.Sealed, endpoint.Sealed) {
		t.credentials = last.credentials
	} else {
		ctx, cancel := context.WithTimeout(ctx, store.Timeout)
		defer cancel()
		if t.credentials, err = s.Keyring.Open(ctx, s.Store.Work, endpoint); err != nil {
			return nil, err
		}
	}
	if last != nil && reflect.DeepEqual(last.credentials.Auth, t.credentials.Auth) {
		t.client, t.tokens = last.client, last.tokens
	} else if t.client, t.tokens, err = s.authenticate(endpoint.Mode, t.credentials.Auth); err != nil {
		return nil, err
	}
	if last != nil && last.endpoint.Filter == endpoint.Filter {
		t.filter = last.filter
	} else if endpoint.Filter != "" {
		if t.filter, err = filter.Compile(endpoint.Filter); err != nil {
			return nil, err
		}
	}
	t.header, t.hidden = s.fixedHeader(t.credentials), t.credentials.WriteOnly()
	t.signers = newSigners(endpoint, t.credentials.Secrets)
	return t, nil
}

// authenticate makes what an endpoint's auth calls for. One with a certificate gets
// a client of its own, so that no other endpoint's request goes out under its name.
func (s *Sender) authenticate(mode string, auth *domain.Auth) (client *wire.Client, tokens *tokenSource, err error) {
	client, dial := s.clients[mode], s.guards[mode].dial
	var certificates []tls.Certificate
	if auth != nil && auth.ClientCertificate != nil {
		pair, err := auth.ClientCertificate.KeyPair()
		if err != nil {
			return nil, nil, err
		}
		client, certificates = wire.NewClient(dial, pair), []tls.Certificate{pair}
	}
	if auth != nil && auth.OAuth2 != nil {
		tokens = newTokenSource(auth.OAuth2, dial, certificates)
	}
	return client, tokens, nil
}

// excerpt is the start of a response. A receiver that echoes its request does not get credentials into the log.
func (t *target) excerpt(response []byte) []byte {
	response = redact(response, t.hidden)
	return append([]byte(nil), response[:min(len(response), domain.ResponseExcerptBytes)]...)
}

func redact(text []byte, secrets []string) []byte {
	for _, secret := range secrets {
		if len(text) >= len(secret) && bytes.Contains(text, []byte(secret)) { // spares the copies
			text = bytes.ReplaceAll(text, []byte(secret), []byte("[redacted]"))
		}
	}
	return text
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

// holdsToken reports whether dropping the cache would waste a token.
func (c *targetCache) holdsToken() bool {
	t := c.current.Load()
	return t != nil && t.tokens != nil && t.tokens.current.Load().valid()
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
