package dispatch

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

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
	PublicURL string
}

// Sender makes requests to receivers. It is safe for concurrent use.
type Sender struct {
	SenderConfig
	guards     map[string]guard             // by mode
	transports map[string]http.RoundTripper // by mode, so that neither reuses a connection that only the other may make
}

// NewSender makes a Sender.
func NewSender(config SenderConfig) *Sender {
	s := &Sender{SenderConfig: config, guards: map[string]guard{}, transports: map[string]http.RoundTripper{}}
	for _, mode := range []string{domain.Test, domain.Live} {
		s.guards[mode] = guard{config.Addresses[mode], newResolver(config.DNSServer)}
		s.transports[mode] = s.newTransport(mode)
	}
	return s
}

// newTransport has no Proxy, so HTTP_PROXY in the environment is ignored, and a
// bare transport follows no redirect.
func (s *Sender) newTransport(mode string) *http.Transport {
	return &http.Transport{
		DialContext:            s.guards[mode].dialer(s.Timeout).DialContext,
		TLSHandshakeTimeout:    s.Timeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: s.Timeout, PingTimeout: s.Timeout},
		DisableCompression:     true,
		MaxIdleConns:           4096,
		MaxIdleConnsPerHost:    4096,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}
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
	attempt, _ := s.send(ctx, t, message{event: event, deliveryID: domain.NewID(domain.DeliveryPrefix), number: 1, test: true})
	attempt.Trigger = domain.TriggerTest
	return attempt, nil
}

// send makes one request. Whatever the receiver does is an outcome, not an error.
func (s *Sender) send(ctx context.Context, t *target, m message) (attempt *domain.Attempt, retryAfter string) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	began := time.Now()
	attempt = &domain.Attempt{Scope: t.endpoint.Scope, Number: m.number, At: s.Store.Now().Time(), URL: t.endpoint.URL}
	defer func() { attempt.Duration = time.Since(began).Truncate(time.Microsecond) }()

	response, err := t.transport.RoundTrip(s.request(ctx, t, m))
	if err != nil {
		attempt.Failure = &domain.Failure{Error: domain.Excerpt(string(t.redact([]byte(cause(err, s.Timeout)))), 500)}
		return attempt, ""
	}
	attempt.ResponseStatus, attempt.ResponseBody = response.StatusCode, t.excerpt(response)
	if !domain.Acknowledges(response.StatusCode) {
		attempt.Failure = new(domain.Failure)
	}
	return attempt, response.Header.Get("Retry-After")
}

// maxResponseBytes is how much of a body is read. Up to that, reading it all
// keeps the connection for the next request, and shows a credential whole to redact.
const maxResponseBytes = 16 << 10

// excerpt is the start of a response's body. The status has decided the
// attempt, so a body that breaks off or outlasts the deadline only gives less.
func (t *target) excerpt(response *http.Response) []byte {
	defer response.Body.Close()
	// After a 101 the body is the raw connection, which no deadline covers.
	if response.ContentLength == 0 || response.StatusCode == http.StatusSwitchingProtocols {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	body = t.redact(body)
	return append([]byte(nil), body[:min(len(body), domain.ResponseExcerptBytes)]...)
}
