package domain

import (
	"cmp"
	"crypto/tls"
	"strings"
	"time"
)

// Auth is how Hooklog proves itself to a receiver, beyond the signature.
type Auth struct {
	OAuth2            *OAuth2            `json:"oauth2,omitempty" doc:"Fetch a bearer token with the client credentials grant."`
	ClientCertificate *ClientCertificate `json:"client_certificate,omitempty" doc:"Present a certificate for mutual TLS."`
}

// OAuth2 is a client credentials grant.
type OAuth2 struct {
	TokenURL     string   `json:"token_url" maxLength:"4096" example:"https://auth.example.com/token"`
	ClientID     string   `json:"client_id" minLength:"1" maxLength:"1024"`
	ClientSecret string   `json:"client_secret" minLength:"1" maxLength:"4096" doc:"Write-only."`
	Scopes       []string `json:"scopes,omitempty" maxItems:"100"`
	Audience     string   `json:"audience,omitempty" maxLength:"1024"`
}

// ClientCertificate is a certificate chain and its key.
type ClientCertificate struct {
	Certificate string `json:"certificate" maxLength:"65536" doc:"PEM, leaf first."`
	PrivateKey  string `json:"private_key" maxLength:"16384" doc:"PEM, unencrypted. Write-only."`
}

// KeyPair parses the certificate.
func (c *ClientCertificate) KeyPair() (tls.Certificate, error) {
	pem := func(text string) []byte { return []byte(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))) }
	return tls.X509KeyPair(pem(c.Certificate), pem(c.PrivateKey))
}

// AuthSummary is what may be shown of an Auth.
type AuthSummary struct {
	OAuth2            *OAuth2Summary      `json:"oauth2,omitempty"`
	ClientCertificate *CertificateSummary `json:"client_certificate,omitempty"`
}

// OAuth2Summary is an OAuth2 without its secret.
type OAuth2Summary struct {
	TokenURL string   `json:"token_url"`
	ClientID string   `json:"client_id"`
	Scopes   []string `json:"scopes,omitempty"`
	Audience string   `json:"audience,omitempty"`
}

// CertificateSummary identifies a client certificate.
type CertificateSummary struct {
	Subject   string    `json:"subject"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Parse checks the settings, and returns them tidied and with what may be shown
// of them. Both are nil if there are none.
func (a Auth) Parse(mode string) (_ *Auth, _ *AuthSummary, err error) {
	if a == (Auth{}) {
		return nil, nil, nil
	}
	var summary AuthSummary
	if a.OAuth2 != nil {
		if a.OAuth2, err = a.OAuth2.parse(mode); err != nil {
			return nil, nil, err
		}
		summary.OAuth2 = &OAuth2Summary{a.OAuth2.TokenURL, a.OAuth2.ClientID, a.OAuth2.Scopes, a.OAuth2.Audience}
	}
	if a.ClientCertificate != nil {
		pair, err := a.ClientCertificate.KeyPair()
		if err != nil {
			return nil, nil, InvalidParam("auth.client_certificate", "must be a PEM certificate and its unencrypted key: %v", err)
		}
		summary.ClientCertificate = &CertificateSummary{Readable(pair.Leaf.Subject.String()), pair.Leaf.NotAfter.UTC()}
	}
	return &a, &summary, nil
}

// TokenURLParam names the token URL in refusals.
const TokenURLParam = "auth.oauth2.token_url"

func (o OAuth2) parse(mode string) (*OAuth2, error) {
	tokenURL, basicAuth, err := ParseURL(TokenURLParam, o.TokenURL, mode)
	if err != nil {
		return nil, err
	}
	if basicAuth != "" {
		return nil, InvalidParam(TokenURLParam, "may not hold credentials: give them as client_id and client_secret")
	}
	scopes := strings.Join(o.Scopes, " ")
	o.TokenURL, o.Scopes = tokenURL.String(), strings.Fields(scopes)
	o.ClientID, o.ClientSecret, o.Audience = strings.TrimSpace(o.ClientID), strings.TrimSpace(o.ClientSecret), strings.TrimSpace(o.Audience)
	if o.ClientID == "" || o.ClientSecret == "" {
		return nil, InvalidParam("auth.oauth2", "needs both client_id and client_secret")
	}
	return &o, cmp.Or(
		CheckText("auth.oauth2.client_id", o.ClientID, MaxURLBytes),
		CheckText("auth.oauth2.scopes", scopes, MaxURLBytes),
		CheckText("auth.oauth2.audience", o.Audience, MaxURLBytes))
}
