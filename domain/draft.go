package domain

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Draft is an event on its way into the log.
type Draft struct {
	Scope
	ID             string
	Type           string
	Version        string // empty takes the catalog's
	Data           []byte
	RequestID      string
	ResourceURL    string
	IdempotencyKey string
	Traceparent    string
	EmittedAt      time.Time // zero unless it came through SQL
	SchemaError    string    // why an emitted event breaks its type's schema
	About          Position  // for Hooklog's own events, the endpoint that must not get it
	Test           bool

	resourceID string
}

// Prepare checks a publisher's draft and strips the whitespace from its data,
// in place. It does the costly work, so that none is left for the head lock.
func (d *Draft) Prepare() error {
	err := cmp.Or(
		CheckOrg("org", d.Org),
		CheckMode("mode", d.Mode),
		CheckEventType("type", d.Type),
		CheckText("version", d.Version, MaxNameBytes),
		CheckText("request_id", d.RequestID, MaxNameBytes),
		CheckText("resource_url", d.ResourceURL, MaxURLBytes),
		CheckText("idempotency_key", d.IdempotencyKey, MaxNameBytes),
	)
	if err != nil {
		return err
	}
	if IsOwnType(d.Type) {
		return InvalidParam("type", "%s is reserved for Hooklog's own events", d.Type)
	}
	if d.Org == OperatorOrg {
		return InvalidParam("org", "%s is reserved for Hooklog's own events", d.Org)
	}
	if d.Data, err = CompactObject("data", d.Data); err != nil {
		return err
	}
	d.resourceID, d.Traceparent = topLevelID(d.Data), ParseTraceparent(d.Traceparent)
	return nil
}

// Fingerprint tells a repeat of this draft from another one under the same
// idempotency key. The request id is left out: a retry may bring a new one.
func (d *Draft) Fingerprint() []byte {
	hash := sha256.New()
	hash.Write([]byte(d.Org + "\x00" + d.Type + "\x00" + d.Version + "\x00" + d.ResourceURL + "\x00"))
	hash.Write(d.Data)
	return hash.Sum(nil)
}

// AsSent makes the JSON parser accept all that the grammar does, such as
// repeated names and "\ud800", because payloads pass through uninterpreted.
var AsSent = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// CompactObject checks that data is one JSON object, and removes the whitespace
// between its tokens in place.
func CompactObject(param string, data jsontext.Value) ([]byte, error) {
	if data.Kind() != '{' {
		return nil, InvalidParam(param, `must be a JSON object, such as {"id":"in_1"}`)
	}
	if !utf8.Valid(data) {
		return nil, InvalidParam(param, "must be UTF-8")
	}
	if tooDeep(data) {
		return nil, InvalidParam(param, "is nested more than %d levels deep", MaxDataDepth)
	}
	if err := data.Compact(); err != nil {
		return nil, InvalidParam(param, "is not valid JSON: %v", err)
	}
	return data, nil
}

func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDataDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), AsSent...)
	for decoder.StackDepth() <= MaxDataDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// topLevelID finds the data's "id", if it is a string or a number that can be indexed.
func topLevelID(data []byte) string {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), AsSent...)
	_, _ = decoder.ReadToken() // the opening brace; data is known to be valid
	for decoder.PeekKind() == '"' {
		if name, _ := decoder.ReadValue(); string(name) != `"id"` {
			_, _ = decoder.ReadValue()
			continue
		}
		token, _ := decoder.ReadToken()
		if kind := token.Kind(); kind != '"' && kind != '0' {
			break
		}
		if id := token.String(); len(id) <= MaxNameBytes && Storable(id) {
			return id
		}
		break
	}
	return ""
}

// NewOwnDraft is one of Hooklog's own events.
func NewOwnDraft(scope Scope, eventType string, about Position, data []byte) Draft {
	return Draft{Scope: scope, ID: NewID(EventPrefix), Type: eventType, About: about, Data: data, resourceID: topLevelID(data)}
}
