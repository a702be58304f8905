package domain

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/hooklog/hooklog/domain/signature"
)

// Credentials are the parts of an endpoint that are stored only encrypted.
type Credentials struct {
	Secrets   []Secret          `json:"secrets"` // newest first
	Headers   map[string]string `json:"headers,omitempty"`
	BasicAuth string            `json:"basic_auth,omitempty"` // from the URL
	Auth      *Auth             `json:"auth,omitempty"`
}

// Secret signs requests until it expires.
type Secret struct {
	Value   string   `json:"value"`
	Seed    []byte   `json:"seed"`              // of its Ed25519 key, which only Hooklog ever holds
	Expires Position `json:"expires,omitempty"` // zero for the current one
}

// NewSecret wraps a brought secret, or makes one if value is empty.
func NewSecret(value string) (Secret, error) {
	value = strings.TrimSpace(value)
	if value == "" {
		// 24 bytes need no padding, which suits both kinds of verifier.
		value = signature.SecretPrefix + base64.StdEncoding.EncodeToString(randomBytes(24))
	}
	if n := utf8.RuneCountInString(value); n < 16 || n > 256 || strings.ContainsFunc(value, unicode.IsControl) {
		return Secret{}, InvalidParam("secret", "must be 16 to 256 printable characters")
	}
	return Secret{Value: value, Seed: randomBytes(32)}, nil
}

func randomBytes(n int) []byte {
	bytes := make([]byte, n)
	rand.Read(bytes)
	return bytes
}

// SignsAt reports whether the secret is current or still in its overlap.
func (s Secret) SignsAt(now Position) bool { return s.Expires == 0 || now < s.Expires }

// Roll makes next the current secret. The last one signs for the overlap, and
// older ones keep the windows that their own rolls gave them.
func (c *Credentials) Roll(next Secret, now Position, overlap time.Duration) error {
	older := slices.Clone(c.Secrets)
	older[0].Expires = now.Add(overlap)
	older = slices.DeleteFunc(older, func(s Secret) bool { return !s.SignsAt(now) })
	if len(older) >= MaxSecrets {
		return Refuse(Conflict, "too_many_secrets", "overlap_hours",
			"%d secrets are already signing: roll with overlap_hours 0, or wait for an overlap to end", MaxSecrets)
	}
	c.Secrets = append([]Secret{next}, older...)
	return nil
}

// Summarize sets what an endpoint shows of its credentials.
func (c *Credentials) Summarize(endpoint *Endpoint) {
	endpoint.HeaderNames, endpoint.BasicAuth, endpoint.PublicKey = slices.Sorted(maps.Keys(c.Headers)), c.BasicAuth != "", ""
	if endpoint.Signing == SigningEd25519 {
		endpoint.PublicKey = signature.PublicKey(ed25519.NewKeyFromSeed(c.Secrets[0].Seed))
	}
}
