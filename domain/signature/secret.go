package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"strings"
	"sync/atomic"
)

// Secret is a signing secret, ready to sign many messages. It is safe for concurrent use.
type Secret struct{ timestamped, standard macKey }

// NewSecret takes a secret as the API returns it.
func NewSecret(secret string) *Secret {
	return &Secret{macKey{key: []byte(secret)}, macKey{key: standardKey(secret)}}
}

// StandardSecret is the form of a secret that Standard Webhooks libraries take.
// It is the secret itself, unless that was brought from elsewhere in another form.
func StandardSecret(secret string) string {
	return SecretPrefix + base64.StdEncoding.EncodeToString(standardKey(secret))
}

func standardKey(secret string) []byte {
	if encoded, ok := strings.CutPrefix(secret, SecretPrefix); ok {
		if key, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return key
		}
	}
	return []byte(secret)
}

// macKey keeps its last HMAC for the next message: setting one up costs as much as hashing a kilobyte.
type macKey struct {
	key   []byte
	spare atomic.Pointer[hash.Hash]
}

func (k *macKey) sum(prefix string, body []byte) []byte {
	taken := k.spare.Swap(nil)
	if taken == nil {
		taken = new(hmac.New(sha256.New, k.key))
	}
	defer k.spare.Store(taken)
	mac := *taken
	mac.Reset()
	mac.Write([]byte(prefix))
	mac.Write(body)
	return mac.Sum(nil)
}
