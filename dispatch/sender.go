package dispatch

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// SenderConfig is how a node makes requests to receivers.
type SenderConfig struct {
	Store     *store.Store
	Keyring   *store.Keyring
	Headers   domain.HeaderNames
	Timeout   time.Duration
	Addresses map[string]domain.AddressPolicy // by mode
	DNSServer string
	Proxy     *wire.Proxy // or nil
	PublicURL string
}

// Sender makes requests to receivers. It is safe for concurrent use.
type Sender struct {
	SenderConfig
	guards  map[string]guard        // by mode
	clients map[string]*wire.Client // by mode, so that neither reuses a connection that only the other may make
}

// NewSender makes a Sender.
func NewSender(config SenderConfig) *Sender {
	s := &Sender{SenderConfig: config, guards: map[string]guard{}, clients: map[string]*wire.Client{}}
	for _, mode := range []string{domain.Test, domain.Live} {
		s.guards[mode] = guard{config.Addresses[mode], newResolver(config.DNSServer), config.Proxy}
		s.clients[mode] = wire.NewClient(s.guards[mode].dial)
	}
	return s
}

// CheckURL refuses a URL that the address guard would never let a connection reach.
func (s *Sender) CheckURL(ctx context.Context, param string, target *url.URL, mode string) error {
	return s.guards[mode].checkOnSaving(ctx, param, target)
}

// SendTest sends a test event once, and records nothing.
func (s *Sender) SendTest(ctx context.Context, endpoint *domain.Endpoint, event *domain.Event) (*domain.Attempt, error) {
	t, err := s.prepare(ctx, endpoint, nil)
	if err != nil {
		return nil, err
	}
	attempt, _ := s.send(t, message{event: event, deliveryID: domain.NewID(domain.DeliveryPrefix), number: 1, test: true})
	attempt.Trigger = domain.TriggerTest
	return attempt, nil
}

// send makes one request. Whatever the receiver does is an outcome, not an error.
func (s *Sender) send(t *target, m message) (attempt *domain.Attempt, retryAfter string) {
	attempt = &domain.Attempt{Scope: t.endpoint.Scope, Number: m.number, At: s.Store.Now().Time(), URL: t.endpoint.URL}
	began := time.Now()
	response, err := s.post(began.Add(s.Timeout), t, m)
	attempt.Duration = time.Since(began).Truncate(time.Microsecond)

	attempt.ResponseStatus, attempt.ResponseBody = response.Status, t.excerpt(response.Body)
	if !domain.Acknowledges(response.Status) {
		attempt.Failure = new(domain.Failure)
	}
	if err != nil { // it may quote a token server
		attempt.Failure.Error = domain.Readable(string(t.excerpt([]byte(cause(err, s.Timeout)))))
	}
	return attempt, response.RetryAfter
}

// post sends with the endpoint's token, if it has one. A 401 may mean only that
// the token was revoked early, so the request then goes once more with a new one.
func (s *Sender) post(deadline time.Time, t *target, m message) (response wire.Response, err error) {
	if t.tokens == nil {
		header, body := s.request(t, m)
		return t.client.Post(deadline, t.destination, header, body)
	}
	var bearer *token
	for range 2 {
		if bearer, err = t.tokens.get(deadline, bearer); err != nil {
			return wire.Response{}, err
		}
		header, body := s.request(t, m)
		header.Add("Authorization", "Bearer "+bearer.AccessToken)
		response, err = t.client.Post(deadline, t.destination, header, body)
		response.Body = redact(response.Body, bearer.echoes)
		if response.Status != http.StatusUnauthorized {
			break
		}
	}
	return response, err
}
