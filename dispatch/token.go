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
	current  atomic.Pointer[oauth2.Token]
}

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

// token returns the cached token, unless that is about to expire or is the one
// that the receiver has rejected. Attempts that ask together share one request.
func (s *tokenSource) token(deadline time.Time, rejected *oauth2.Token) (*oauth2.Token, error) {
	s.current.CompareAndSwap(rejected, nil)
	if token := s.current.Load(); token.Valid() {
		return token, nil
	}
	token, err, _ := s.fetching.Do("", func() (any, error) {
		if token := s.current.Load(); token.Valid() {
			return token, nil
		}
		return s.fetch(deadline)
	})
	if err != nil {
		return nil, tokenError{err}
	}
	return token.(*oauth2.Token), nil
}

func (s *tokenSource) fetch(deadline time.Time) (*oauth2.Token, error) {
	ctx, cancel := context.WithDeadline(context.WithValue(context.Background(), oauth2.HTTPClient, s.client), deadline)
	defer cancel()
	token, err := s.config.Token(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, err
	case len(token.AccessToken) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(token.AccessToken):
		return nil, errors.New("the token cannot go in a header")
	}
	kept := &oauth2.Token{AccessToken: token.AccessToken, Expiry: token.Expiry}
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
