package signature_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/hooklog/hooklog/domain/signature"
)

func FuzzSignaturesAgreeWithReceiversLibraries(f *testing.F) {
	f.Add("whsec_"+base64.StdEncoding.EncodeToString([]byte("twenty-four random bytes")), []byte(`{"id":"evt_1"}`))
	f.Add("whsec_not base64 at all", []byte("\x00\xff"))
	f.Add("a secret from elsewhere", []byte{})
	f.Fuzz(func(t *testing.T, secret string, body []byte) {
		if len(secret) < 16 {
			return // no endpoint has one
		}
		now := time.Now()
		message := signature.Message{ID: "evt_1", Timestamp: now.Unix(), Body: body}

		header := message.TimestampedHeader(signature.NewSecret("the next secret"), signature.NewSecret(secret))
		require.NoError(t, stripe.ValidatePayload(body, header, secret))
		require.Error(t, stripe.ValidatePayload([]byte(string(body)+" "), header, secret))

		standard, err := standardwebhooks.NewWebhook(signature.StandardSecret(secret))
		require.NoError(t, err)
		want, err := standard.Sign(message.ID, now, body)
		require.NoError(t, err)
		require.Equal(t, want, message.Standard(signature.NewSecret(secret)))
	})
}

func TestAnEd25519SignatureVerifiesWithTheSpelledPublicKey(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	decode := func(text, prefix string) []byte {
		require.True(t, strings.HasPrefix(text, prefix), text)
		decoded, err := base64.StdEncoding.DecodeString(text[len(prefix):])
		require.NoError(t, err)
		return decoded
	}
	signed := signature.Message{ID: "evt_1", Timestamp: 1798902245, Body: []byte(`{}`)}.Ed25519(key)

	require.True(t, ed25519.Verify(decode(signature.PublicKey(key), "whpk_"), []byte("evt_1.1798902245.{}"), decode(signed, "v1a,")))
}
