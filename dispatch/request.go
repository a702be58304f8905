package dispatch

import (
	"crypto/ed25519"
	"strconv"
	"strings"
	"time"

	"github.com/hooklog/hooklog/dispatch/wire"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/signature"
)

// message is what one request says, besides its target's settings.
type message struct {
	event      *domain.Event
	deliveryID string
	number     int
	test       bool
}

// fixedHeader is the lines that all of an endpoint's requests share.
func (s *Sender) fixedHeader(credentials *domain.Credentials) (header wire.Header) {
	header.Add("Content-Type", "application/json")
	if _, custom := credentials.Headers["User-Agent"]; !custom {
		header.Add("User-Agent", wire.UserAgent)
	}
	if credentials.BasicAuth != "" {
		header.Add("Authorization", credentials.BasicAuth)
	}
	for name, value := range credentials.Headers {
		if !s.Headers.Reserved(name) { // it may have been saved under another prefix
			header.Add(name, value)
		}
	}
	return header
}

// request builds a request, signed afresh over the very bytes that it carries.
func (s *Sender) request(t *target, m message) (header wire.Header, body []byte) {
	body = s.Body(t.endpoint, m.event)
	header = append(make(wire.Header, 0, len(t.header)+512), t.header...)
	header.Add(s.Headers.EventID, m.event.ID)
	header.Add(s.Headers.Event, m.event.Type)
	header.Add(s.Headers.DeliveryID, m.deliveryID)
	header.Add(s.Headers.Attempt, strconv.Itoa(m.number))
	if m.event.Traceparent != "" {
		header.Add(domain.TraceparentHeader, m.event.Traceparent)
	}
	if m.test {
		header.Add(s.Headers.Test, "true")
	}
	s.sign(&header, t, signature.Message{ID: m.event.ID, Timestamp: time.Now().Unix(), Body: body})
	return header, body
}

// Body is what an endpoint is sent of an event.
func (s *Sender) Body(endpoint *domain.Endpoint, event *domain.Event) []byte {
	switch endpoint.PayloadFormat {
	case domain.FormatData:
		return event.Data()
	case domain.FormatThin:
		return event.Thin(s.PublicURL + "/v1/events/" + event.ID)
	default:
		return event.Body
	}
}

// signer is one of an endpoint's secrets, ready for use.
type signer struct {
	domain.Secret
	shared  *signature.Secret
	private ed25519.PrivateKey // nil unless the endpoint signs with it too
}

func newSigners(endpoint *domain.Endpoint, secrets []domain.Secret) []signer {
	signers := make([]signer, len(secrets))
	for i, secret := range secrets {
		signers[i] = signer{Secret: secret, shared: signature.NewSecret(secret.Value)}
		if endpoint.Signing == domain.SigningEd25519 {
			signers[i].private = ed25519.NewKeyFromSeed(secret.Seed)
		}
	}
	return signers
}

// sign signs with the current secret, and with each older one that is still in its overlap.
func (s *Sender) sign(header *wire.Header, t *target, message signature.Message) {
	var secrets []*signature.Secret
	var standard []string
	now := s.Store.Now()
	for _, signer := range t.signers {
		if !signer.SignsAt(now) {
			continue
		}
		secrets, standard = append(secrets, signer.shared), append(standard, message.Standard(signer.shared))
		if signer.private != nil {
			standard = append(standard, message.Ed25519(signer.private))
		}
	}
	header.Add(s.Headers.Signature, message.TimestampedHeader(secrets...))
	header.Add(signature.IDHeader, message.ID)
	header.Add(signature.TimestampHeader, strconv.FormatInt(message.Timestamp, 10))
	header.Add(signature.StandardHeader, strings.Join(standard, " "))
}
