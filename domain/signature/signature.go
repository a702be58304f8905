// Package signature computes the signatures on a webhook. The server and the
// Go SDK share it, so it imports only the standard library.
package signature

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"strconv"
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
func (m Message) Timestamped(secret *Secret) string {
	return hex.EncodeToString(secret.timestamped.sum(strconv.FormatInt(m.Timestamp, 10)+".", m.Body))
}

// TimestampedHeader is "t=…,v1=…", with one v1 for each secret.
func (m Message) TimestampedHeader(secrets ...*Secret) string {
	header := "t=" + strconv.FormatInt(m.Timestamp, 10)
	for _, secret := range secrets {
		header += ",v1=" + m.Timestamped(secret)
	}
	return header
}

// Standard is the Standard Webhooks signature "v1,…".
func (m Message) Standard(secret *Secret) string {
	return "v1," + base64.StdEncoding.EncodeToString(secret.standard.sum(m.standardPrefix(), m.Body))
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

// PublicKey spells the public half of a key as Standard Webhooks does.
func PublicKey(key ed25519.PrivateKey) string {
	return PublicKeyPrefix + base64.StdEncoding.EncodeToString(key.Public().(ed25519.PublicKey))
}
