package dispatch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/singleflight"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
)

const (
	// defaultTokenLife is for a token that does not say when it expires.
	defaultTokenLife = time.Hour
	maxTokenBytes    = 16 << 10
)

// tokenSource caches one endpoint's OAuth2 token. It is safe for concurrent use.
type tokenSource struct {
	config   clientcredentials.Config
	client   *http.Client
	fetching singleflight.Group
	current  atomic.Pointer[token]
}

// token is an access token, with the spellings of it that no recorded response may hold.
type token struct {
	oauth2.Token
	echoes []string
}

func (t *token) valid() bool { return t != nil && t.Valid() }

func newTokenSource(grant *domain.OAuth2, dial wire.Dial, certificates []tls.Certificate) *tokenSource {
	source := &tokenSource{
		config: clientcredentials.Config{TokenURL: grant.TokenURL, ClientID: grant.ClientID, ClientSecret: grant.ClientSecret, Scopes: grant.Scopes},
		client: &http.Client{
			Transport: &http.Transport{
				DialContext: dial, TLSClientConfig: &tls.Config{Certificates: certificates, MinVersion: tls.VersionTLS12},
				DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10,
			},
			// A redirect would take the client secret elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if grant.Audience != "" {
		source.config.EndpointParams = url.Values{"audience": {grant.Audience}}
	}
	return source
}

// tokenError is a failure to get a token, which ends an attempt before the receiver has accepted anything.
type tokenError struct{ error }

// get returns the cached token, unless that is about to expire or is the one
// that the receiver has rejected. Attempts that ask together share one request.
func (s *tokenSource) get(deadline time.Time, rejected *token) (*token, error) {
	s.current.CompareAndSwap(rejected, nil)
	if cached := s.current.Load(); cached.valid() {
		return cached, nil
	}
	fetched, err, _ := s.fetching.Do("", func() (any, error) {
		if cached := s.current.Load(); cached.valid() {
			return cached, nil
		}
		return s.fetch(deadline)
	})
	if err != nil {
		return nil, tokenError{err}
	}
	return fetched.(*token), nil
}

func (s *tokenSource) fetch(deadline time.Time) (*token, error) {
	ctx, cancel := context.WithDeadline(context.WithValue(context.Background(), oauth2.HTTPClient, s.client), deadline)
	defer cancel()
	issued, err := s.config.Token(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case len(issued.AccessToken) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(issued.AccessToken):
		return nil, errors.New("the token cannot go in a header")
	}
	kept := &token{oauth2.Token{AccessToken: issued.AccessToken, Expiry: issued.Expiry}, domain.Echoes(issued.AccessToken)}
	if kept.Expiry.IsZero() {
		kept.Expiry = time.Now().Add(defaultTokenLife)
	}
	s.current.Store(kept)
	return kept, nil
}

// cause says why there is no token. Of the server's answer it repeats only the error code.
func (e tokenError) cause(timeout time.Duration) string {
	const failed = "OAuth2 token request failed: "
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](e.error); ok {
		answer := fmt.Sprintf("the token server answered %d", refusal.Response.StatusCode)
		if refusal.ErrorCode != "" {
			answer += fmt.Sprintf(" with the error %.64q", refusal.ErrorCode)
		}
		return failed + answer
	}
	if exchange, ok := errors.AsType[*url.Error](e.error); ok {
		return failed + cause(exchange.Err, timeout)
	}
	if errors.Is(e.error, context.DeadlineExceeded) {
		return failed + cause(e.error, timeout)
	}
	return failed + "the token server's answer holds no usable access_token"
}
