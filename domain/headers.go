package domain

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// DefaultHeaderPrefix starts the names of Hooklog's own headers.
const DefaultHeaderPrefix = "Hooklog"

// HeaderNames are the names of Hooklog's own headers under one prefix.
type HeaderNames struct {
	Signature, EventID, Event, DeliveryID, Attempt, Test string
}

// NewHeaderNames spells the names for a prefix such as "Acme".
func NewHeaderNames(prefix string) HeaderNames {
	name := func(suffix string) string { return http.CanonicalHeaderKey(prefix + "-" + suffix) }
	return HeaderNames{name("Signature"), name("Event-Id"), name("Event"), name("Delivery-Id"), name("Attempt"), name("Test")}
}

// fixedHeaders frame the request, or carry the trace or the Standard Webhooks signature.
var fixedHeaders = []string{
	"Connection", "Content-Encoding", "Content-Length", "Content-Type", "Expect", "Host", "Keep-Alive",
	"Proxy-Authorization", "Proxy-Connection", "Te", TraceparentHeader, "Trailer", "Transfer-Encoding", "Upgrade",
	"Webhook-Id", "Webhook-Signature", "Webhook-Timestamp",
}

// Reserved reports whether a customer may not set the header, given in canonical form.
func (n HeaderNames) Reserved(name string) bool {
	return slices.Contains(fixedHeaders, name) ||
		slices.Contains([]string{n.Signature, n.EventID, n.Event, n.DeliveryID, n.Attempt, n.Test}, name)
}

// ParseCustom checks a customer's headers and makes their names canonical.
func (n HeaderNames) ParseCustom(given map[string]string) (map[string]string, error) {
	if len(given) > MaxHeaders {
		return nil, InvalidParam("headers", "has %d entries: the limit is %d", len(given), MaxHeaders)
	}
	headers := make(map[string]string, len(given))
	for name, value := range given {
		name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.Trim(value, " \t")
		_, repeated := headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name) || len(name) > MaxNameBytes:
			// Not quoted: it may be a whole pasted line, value and all.
			return nil, InvalidParam("headers", "has a name that is not a header name: use letters, digits and dashes")
		case n.Reserved(name):
			return nil, InvalidParam("headers", "may not set %s: Hooklog sets it", name)
		case repeated:
			return nil, InvalidParam("headers", "names %s twice", name)
		case !httpguts.ValidHeaderFieldValue(value):
			return nil, InvalidParam("headers", "has a line break or control character in the value of %s", name)
		case len(value) > MaxHeaderBytes:
			return nil, InvalidParam("headers", "has a value for %s of more than %d bytes", name, MaxHeaderBytes)
		}
		headers[name] = value
	}
	return headers, nil
}
