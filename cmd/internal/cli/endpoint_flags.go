package cli

import (
	"errors"

	"github.com/hooklog/hooklog/domain"
)

// endpointFlags are the fields that creating and updating share. A nil one was not given.
type endpointFlags struct {
	Description       *string  `placeholder:"TEXT" help:"A note for people."`
	Events            patterns `aliases:"enabled-events,types" placeholder:"TYPE,…" help:"Types or families to send, such as invoice.*. At first, all."`
	Filter            *string  `placeholder:"CEL" help:"Send only the events that this expression accepts. Empty removes it."`
	Header            []string `short:"H" sep:"none" xor:"headers" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more; together they replace the earlier ones."`
	Status            *string  `enum:"enabled,paused,disabled" help:"enabled, paused or disabled."`
	RetryClientErrors *bool    `negatable:"" help:"Retry a 4xx too."`
	MaxConcurrency    *int     `placeholder:"N" help:"The most requests under way at once."`
	RateLimit         *float64 `placeholder:"N" help:"The most requests a second. 0 is no limit."`
	Ordered           *bool    `negatable:"" help:"Send one event at a time, in order."`
	PayloadFormat     *string  `enum:"envelope,thin,data" placeholder:"FORMAT" help:"envelope, thin or data."`
	Signing           *string  `enum:"hmac,ed25519" help:"hmac, or ed25519 to add an asymmetric signature."`

	Auth authFlags `embed:"" group:"Auth (replaced as a whole)"`
}

type authFlags struct {
	TokenURL     string   `name:"oauth2-token-url" and:"oauth2" placeholder:"URL" help:"Fetch a bearer token here, with the client credentials grant."`
	ClientID     string   `name:"oauth2-client-id" and:"oauth2" placeholder:"ID" help:"The client's id."`
	ClientSecret string   `name:"oauth2-client-secret" and:"oauth2" placeholder:"SECRET" help:"The client's secret."`
	Scopes       []string `name:"oauth2-scopes" placeholder:"SCOPE" help:"The scopes to ask for."`
	Audience     string   `name:"oauth2-audience" placeholder:"TEXT" help:"The audience to ask for."`
	ClientCert   string   `and:"certificate" placeholder:"FILE" help:"A PEM certificate chain for mutual TLS."`
	ClientKey    string   `and:"certificate" placeholder:"FILE" help:"Its PEM key."`
}

func (f *endpointFlags) fields() (object, error) {
	fields := object{}
	set(fields, "description", f.Description)
	set(fields, "filter", f.Filter)
	set(fields, "status", f.Status)
	set(fields, "retry_client_errors", f.RetryClientErrors)
	set(fields, "max_concurrency", f.MaxConcurrency)
	set(fields, "rate_limit", f.RateLimit)
	set(fields, "ordered", f.Ordered)
	set(fields, "payload_format", f.PayloadFormat)
	set(fields, "signing", f.Signing)
	f.Events.setIn(fields, "enabled_events")

	header, err := parseHeaders(f.Header)
	if err != nil {
		return nil, err
	}
	if len(header) > 0 {
		values := object{}
		for name := range header {
			values[name] = header.Get(name)
		}
		fields["headers"] = values
	}
	auth, err := f.Auth.auth()
	set(fields, "auth", auth)
	return fields, err
}

func (f authFlags) auth() (auth domain.Auth, err error) {
	if f.TokenURL != "" {
		auth.OAuth2 = &domain.OAuth2{TokenURL: f.TokenURL, ClientID: f.ClientID, ClientSecret: f.ClientSecret, Scopes: f.Scopes, Audience: f.Audience}
	} else if f.Scopes != nil || f.Audience != "" {
		return auth, errors.New("auth is replaced as a whole: give --oauth2-token-url, --oauth2-client-id and --oauth2-client-secret too")
	}
	if f.ClientCert == "" {
		return auth, nil
	}
	certificate, certificateErr := readText(f.ClientCert)
	key, keyErr := readText(f.ClientKey)
	auth.ClientCertificate = &domain.ClientCertificate{Certificate: certificate, PrivateKey: key}
	return auth, errors.Join(certificateErr, keyErr)
}
