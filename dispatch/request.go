package dispatch

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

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

var (
	contentType = []string{"application/json"}
	userAgent   = []string{"Hooklog/1"}
)

// request builds a request, signed afresh over the very bytes that it carries.
func (s *Sender) request(ctx context.Context, t *target, m message) *http.Request {
	body := s.body(t.endpoint, m.event)
	header := make(http.Header, 12+len(t.credentials.Headers))
	header["User-Agent"] = userAgent
	if basic := t.credentials.BasicAuth; basic != "" {
		header["Authorization"] = []string{basic}
	}
	for name, value := range t.credentials.Headers {
		header[name] = []string{value}
	}
	header["Content-Type"] = contentType
	header[s.Headers.EventID] = []string{m.event.ID}
	header[s.Headers.Event] = []string{m.event.Type}
	header[s.Headers.DeliveryID] = []string{m.deliveryID}
	header[s.Headers.Attempt] = []string{strconv.Itoa(m.number)}
	if m.test {
		header[s.Headers.Test] = []string{"true"}
	}
	s.sign(header, t, signature.Message{ID: m.event.ID, Timestamp: time.Now().Unix(), Body: body})

	// A key with no value is not sent. It lets net/http repeat the request at
	// once when a connection that it reused turns out to have been closed.
	if _, custom := header["X-Idempotency-Key"]; !custom {
		header["X-Idempotency-Key"] = nil
	}
	getBody := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request := &http.Request{Method: http.MethodPost, URL: t.url, Header: header, ContentLength: int64(len(body)), GetBody: getBody}
	request.Body, _ = getBody()
	return request.WithContext(ctx)
}

func (s *Sender) body(endpoint *domain.Endpoint, event *domain.Event) []byte {
	switch endpoint.PayloadFormat {
	case domain.FormatData:
		return event.Data()
	case domain.FormatThin:
		return event.Thin(s.PublicURL + "/v1/events/" + event.ID)
	default:
		return event.Body
	}
}

// sign signs with the current secret, and with each older one that is still in its overlap.
func (s *Sender) sign(header http.Header, t *target, message signature.Message) {
	var secrets, standard []string
	now := s.Store.Now()
	for _, secret := range t.credentials.Secrets {
		if !secret.SignsAt(now) {
			continue
		}
		secrets, standard = append(secrets, secret.Value), append(standard, message.Standard(secret.Value))
		if t.endpoint.Signing == domain.SigningEd25519 {
			standard = append(standard, message.Ed25519(ed25519.NewKeyFromSeed(secret.Seed)))
		}
	}
	header[s.Headers.Signature] = []string{message.TimestampedHeader(secrets...)}
	header[signature.IDHeader] = []string{message.ID}
	header[signature.TimestampHeader] = []string{strconv.FormatInt(message.Timestamp, 10)}
	header[signature.StandardHeader] = []string{strings.Join(standard, " ")}
}
