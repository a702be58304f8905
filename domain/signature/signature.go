// Package signature computes the signatures on a webhook. The server and the
// Go SDK share it, so it imports only the standard library.
package signature

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
)

// The prefixes of a secret and of an Ed25519 public key.
const (
	SecretPrefix    = "whsec_"
	PublicKeyPrefix = "whpk_"
)

// The headers that Standard Webhooks defines.
const (
	IDHeader        = "webhook-id"
	TimestampHeader = "webhook-timestamp"
	StandardHeader  = "webhook-signature"
)

// Message is what gets signed.
type Message struct {
	ID        string
	Timestamp int64 // Unix seconds
	Body      []byte
}

// Timestamped is the hex HMAC of "timestamp.body", keyed with the whole
// secret, as Stripe's libraries compute it.
func (m Message) Timestamped(secret string) string {
	return hex.EncodeToString(mac([]byte(secret), strconv.FormatInt(m.Timestamp, 10)+".", m.Body))
}

// TimestampedHeader is "t=…,v1=…", with one v1 for each secret.
func (m Message) TimestampedHeader(secrets ...string) string {
	header := "t=" + strconv.FormatInt(m.Timestamp, 10)
	for _, secret := range secrets {
		header += ",v1=" + m.Timestamped(secret)
	}
	return header
}

// Standard is the Standard Webhooks signature "v1,…".
func (m Message) Standard(secret string) string {
	return "v1," + base64.StdEncoding.EncodeToString(mac(standardKey(secret), m.standardPrefix(), m.Body))
}

// Ed25519 is the asymmetric Standard Webhooks signature "v1a,…".
func (m Message) Ed25519(key ed25519.PrivateKey) string {
	return "v1a," + base64.StdEncoding.EncodeToString(ed25519.Sign(key, m.StandardContent()))
}

// StandardContent is "id.timestamp.body", which Standard Webhooks signs.
func (m Message) StandardContent() []byte { return append([]byte(m.standardPrefix()), m.Body...) }

func (m Message) standardPrefix() string {
	return m.ID + "." + strconv.FormatInt(m.Timestamp, 10) + "."
}

// StandardSecret is the form of a secret that Standard Webhooks libraries take.
// It is the secret itself, unless that was brought from elsewhere in another form.
func StandardSecret(secret string) string {
	return SecretPrefix + base64.StdEncoding.EncodeToString(standardKey(secret))
}

// PublicKey spells the public half of a key as Standard Webhooks does.
func PublicKey(key ed25519.PrivateKey) string {
	return PublicKeyPrefix + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))
}

func standardKey(secret string) []byte {
	if encoded, ok := strings.CutPrefix(secret, SecretPrefix); ok {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return key
		}
	}
	return []byte(secret)
}

func mac(key []byte, prefix string, body []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write([]byte(prefix))
	hash.Write(body)
	return hash.Sum(nil)
}
