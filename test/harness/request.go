package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v85/webhook"
)

// Request is a webhook as a receiver saw it.
type Request struct {
	At     time.Time
	Method string
	Header http.Header
	Body   []byte
}

// EventID returns the id from the one header that no setting renames.
func (r Request) EventID() string { return r.Header.Get(standardwebhooks.HeaderWebhookID) }

// Event decodes the body.
func (r Request) Event(t testing.TB) Event {
	t.Helper()
	var event Event
	require.NoError(t, json.Unmarshal(r.Body, &event), "body: %s", r.Body)
	return event
}

// Verify checks both signatures with the libraries that customers use, and none
// of our own code.
func (r Request) Verify(secret string) error {
	if err := r.VerifyStripe(secret); err != nil {
		return err
	}
	return r.VerifyStandard(secret)
}

// VerifyStripe checks Hooklog-Signature with stripe-go.
func (r Request) VerifyStripe(secret string) error {
	if err := stripe.ValidatePayload(r.Body, r.Header.Get("Hooklog-Signature"), secret); err != nil {
		return fmt.Errorf("stripe-go: %w", err)
	}
	return nil
}

// VerifyStandard checks webhook-signature with the Standard Webhooks library.
func (r Request) VerifyStandard(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err == nil {
		err = verifier.Verify(r.Body, r.Header)
	}
	if err != nil {
		return fmt.Errorf("standard-webhooks: %w", err)
	}
	return nil
}
