package domain

import (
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
	TokenURL string `json:"token_url"`
	ClientID string `json:"client_id"`
}

// CertificateSummary identifies a client certificate.
type CertificateSummary struct {
	Subject   string    `json:"subject"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Summarize checks the settings and returns what may be shown of them, or nil if there are none.
func (a *Auth) Summarize(mode string) (*AuthSummary, error) {
	if a == nil || *a == (Auth{}) {
		return nil, nil
	}
	var summary AuthSummary
	if grant := a.OAuth2; grant != nil {
		tokenURL, basicAuth, err := ParseURL("auth.oauth2.token_url", grant.TokenURL, mode)
		if err != nil {
			return nil, err
		}
		if basicAuth != "" {
			return nil, InvalidParam("auth.oauth2.token_url", "may not hold credentials: give them as client_id and client_secret")
		}
		if err := CheckText("auth.oauth2.client_id", grant.ClientID, MaxURLBytes); err != nil {
			return nil, err
		}
		summary.OAuth2 = &OAuth2Summary{TokenURL: tokenURL.String(), ClientID: grant.ClientID}
	}
	if a.ClientCertificate != nil {
		pair, err := a.ClientCertificate.KeyPair()
		if err != nil {
			return nil, InvalidParam("auth.client_certificate", "must be a PEM certificate and its unencrypted key: %v", err)
		}
		summary.ClientCertificate = &CertificateSummary{Readable(pair.Leaf.Subject.String()), pair.Leaf.NotAfter.UTC()}
	}
	return &summary, nil
}
