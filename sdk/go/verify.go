package hooklog

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain/signature"
)

// Why a request is refused. Test for them with errors.Is.
var (
	ErrUnsigned  = errors.New("the request is not signed")
	ErrMalformed = errors.New("the signature headers are malformed")
	ErrMismatch  = errors.New("no signature matches the body and the secret")
	ErrStale     = errors.New("the signature is right, but its timestamp is too far from now")
)

// DefaultTolerance is how far a timestamp may be from now, either way.
const DefaultTolerance = 5 * time.Minute

const (
	minSecretLength = 16
	// maxSignatures bounds the work that a forged header can ask for. Hooklog sends up to 20.
	maxSignatures = 32
)

// Verifier checks that requests come from Hooklog. Set its fields before its
// first use; after that it is safe for concurrent use.
type Verifier struct {
	HeaderPrefix string           // the sender's HOOKLOG_HEADER_PREFIX; the default is Hooklog
	Tolerance    time.Duration    // the default is DefaultTolerance
	MaxBodyBytes int64            // for Middleware; the default is 4 MiB
	Now          func() time.Time // the default is time.Now

	secrets    []*signature.Secret
	publicKeys []ed25519.PublicKey
}

// NewVerifier accepts requests signed for any of the secrets (whsec_…) or Ed25519 public keys (whpk_…).
func NewVerifier(secrets ...string) (*Verifier, error) {
	if len(secrets) == 0 {
		return nil, errors.New("a verifier needs the endpoint's secret")
	}
	v := new(Verifier)
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		// Anyone can sign with an empty secret, which is what an unset variable gives.
		if len(secret) < minSecretLength {
			return nil, fmt.Errorf("the secret is missing or cut short: it has at least %d characters", minSecretLength)
		}
		encoded, public := strings.CutPrefix(secret, signature.PublicKeyPrefix)
		if !public {
			v.secrets = append(v.secrets, signature.NewSecret(secret))
			continue
		}
		key, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(key) != ed25519.PublicKeySize {
			return nil, errors.New("a public key is whpk_ and the base64 of 32 bytes")
		}
		v.publicKeys = append(v.publicKeys, key)
	}
	return v, nil
}

// Webhook is the parts of a request that its signature vouches for.
type Webhook struct {
	// ID is the event's. It is empty if the request lost its Standard Webhooks
	// headers on the way, since the other signature does not cover an id.
	ID       string
	SignedAt time.Time
	Body     []byte
}

// Event decodes the body. It is not for endpoints whose payload_format is data.
func (w Webhook) Event() (event Event, err error) {
	if err := json.Unmarshal(w.Body, &event); err != nil {
		return event, fmt.Errorf("decode the event: %w", err)
	}
	return event, nil
}

// Verify checks a request's headers against its body, exactly as it arrived.
// The Standard Webhooks signature decides if there is one, else Hooklog-Signature.
func (v *Verifier) Verify(header http.Header, body []byte) (Webhook, error) {
	name := strings.TrimSuffix(cmp.Or(v.HeaderPrefix, "Hooklog"), "-") + "-Signature"
	message := signature.Message{Body: body}
	var timestamp string
	var given []string
	var matches func(signature.Message, []string) bool
	switch {
	case header.Get(signature.StandardHeader) != "":
		message.ID, timestamp = header.Get(signature.IDHeader), header.Get(signature.TimestampHeader)
		if message.ID == "" {
			return Webhook{}, fmt.Errorf("%w: %s is missing", ErrMalformed, signature.IDHeader)
		}
		given, matches = strings.Fields(header.Get(signature.StandardHeader)), v.matchesStandard
	case header.Get(name) != "":
		timestamp, given = splitTimestamped(header.Get(name))
		matches = v.matchesTimestamped
	default:
		return Webhook{}, fmt.Errorf("%w: it has neither %s nor %s", ErrUnsigned, signature.StandardHeader, name)
	}

	seconds, err := strconv.ParseUint(timestamp, 10, 40)
	if err != nil {
		return Webhook{}, fmt.Errorf("%w: the timestamp is not in Unix seconds", ErrMalformed)
	}
	if len(given) == 0 || len(given) > maxSignatures {
		return Webhook{}, fmt.Errorf("%w: they hold %d signatures", ErrMalformed, len(given))
	}
	if message.Timestamp = int64(seconds); !matches(message, given) {
		return Webhook{}, ErrMismatch
	}
	signedAt := time.Unix(message.Timestamp, 0).UTC()
	if v.now().Sub(signedAt).Abs() > cmp.Or(v.Tolerance, DefaultTolerance) {
		return Webhook{}, fmt.Errorf("%w: it was signed at %s", ErrStale, signedAt.Format(time.RFC3339))
	}
	return Webhook{ID: message.ID, SignedAt: signedAt, Body: body}, nil
}

func (v *Verifier) now() time.Time {
	if v.Now == nil {
		return time.Now()
	}
	return v.Now()
}

// splitTimestamped reads "t=…,v1=…,v1=…".
func splitTimestamped(header string) (timestamp string, signatures []string) {
	for part := range strings.SplitSeq(header, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(part), "="); name {
		case "t":
			timestamp = value
		case "v1":
			signatures = append(signatures, value)
		}
	}
	return timestamp, signatures
}

func (v *Verifier) matchesTimestamped(message signature.Message, given []string) bool {
	return slices.ContainsFunc(v.secrets, func(secret *signature.Secret) bool { return holds(given, message.Timestamped(secret)) })
}

func (v *Verifier) matchesStandard(message signature.Message, given []string) bool {
	if slices.ContainsFunc(v.secrets, func(secret *signature.Secret) bool { return holds(given, message.Standard(secret)) }) {
		return true
	}
	for _, key := range v.publicKeys {
		for _, entry := range given {
			encoded, asymmetric := strings.CutPrefix(entry, "v1a,")
			proof, err := base64.StdEncoding.DecodeString(encoded)
			if asymmetric && err == nil && ed25519.Verify(key, message.StandardContent(), proof) {
				return true
			}
		}
	}
	return false
}

// holds compares in constant time.
func holds(given []string, expected string) bool {
	return slices.ContainsFunc(given, func(entry string) bool { return hmac.Equal([]byte(entry), []byte(expected)) })
}
