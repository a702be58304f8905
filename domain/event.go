package domain

import (
	"bytes"
	"cmp"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// Event is a published fact.
type Event struct {
	Scope
	Position    Position
	ID          string
	Type        string
	Sequence    int64
	CreatedAt   time.Time
	RequestID   string
	ResourceID  string
	About       Position   // see Draft.About
	Endpoints   []Position // the numbers of the endpoints it was owed to when appended
	Size        int        // of Body as appended; known even where Body is not loaded
	Body        []byte     // the envelope, serialised once
	Traceparent string     // the publisher's, for a header; loaded with Body
}

// The data is the envelope's last member, so it is cut out without parsing.
// Quotes inside the strings before it are escaped and cannot match.
const (
	dataOpens  = `,"data":{"object":`
	dataCloses = `}}`
	erasedTail = `,"erased":true` + dataOpens + `{}` + dataCloses
)

// Event gives the draft its place in the log and serialises it.
func (d *Draft) Event(position Position, sequence int64) *Event {
	event := &Event{
		Scope: d.Scope, Position: position, ID: d.ID, Type: d.Type, Sequence: sequence,
		CreatedAt: d.EmittedAt.UTC(), RequestID: d.RequestID, ResourceID: d.resourceID, About: d.About, Traceparent: d.Traceparent,
	}
	if d.EmittedAt.IsZero() || d.EmittedAt.After(position.Time()) { // time filters rely on this bound
		event.CreatedAt = position.Time()
	}

	body := make([]byte, 0, len(d.Data)+320)
	body = appendString(body, `{"id":`, d.ID)
	body = appendString(body, `,"object":"event","type":`, d.Type)
	body = appendString(body, `,"version":`, cmp.Or(d.Version, "1"))
	body = event.CreatedAt.AppendFormat(append(body, `,"created_at":"`...), TimeLayout)
	body = strconv.AppendBool(append(body, `","livemode":`...), d.Livemode())
	body = appendString(body, `,"org":`, d.Org)
	if d.Test {
		body = append(body, `,"test":true,"sequence":null`...)
	} else {
		body = strconv.AppendInt(append(body, `,"sequence":`...), sequence, 10)
	}
	body = appendString(body, `,"request_id":`, d.RequestID)
	body = appendString(body, `,"resource_url":`, d.ResourceURL)
	if d.SchemaError != "" {
		body = appendString(body, `,"schema_error":`, d.SchemaError)
	}
	body = append(append(append(body, dataOpens...), d.Data...), dataCloses...)

	event.Body, event.Size = body, len(body)
	return event
}

// appendString adds a member's name and its value, null if that is empty.
func appendString(body []byte, name, value string) []byte {
	body = append(body, name...)
	if value == "" {
		return append(body, "null"...)
	}
	body, _ = jsontext.AppendQuote(body, value) // fails only on invalid UTF-8, which Prepare refuses
	return body
}

// Data is the publisher's object.
func (e *Event) Data() []byte {
	return e.Body[len(e.head())+len(dataOpens) : len(e.Body)-len(dataCloses)]
}

// Thin is the envelope with the event's own URL in place of the data.
func (e *Event) Thin(eventURL string) []byte {
	return append(appendString(e.withoutPayload(), `,"url":`, eventURL), '}')
}

// Erased reports whether the payload has been erased.
func (e *Event) Erased() bool { return bytes.HasSuffix(e.head(), []byte(`,"erased":true`)) }

// ErasedBody is the envelope without its payload, marked as erased.
func (e *Event) ErasedBody() []byte { return append(e.withoutPayload(), erasedTail...) }

// withoutPayload copies the envelope up to its data, or to a schema error, which may quote that.
func (e *Event) withoutPayload() []byte {
	head, _, _ := bytes.Cut(e.head(), []byte(`,"schema_error":`))
	head, _, _ = bytes.Cut(head, []byte(`,"erased":true`))
	return bytes.Clone(head)
}

func (e *Event) head() []byte {
	head, _, _ := bytes.Cut(e.Body, []byte(dataOpens))
	return head
}

// Duplicate records that the id which emit returned lost to an earlier event
// with the same idempotency key.
type Duplicate struct {
	Scope
	Position Position
	ID       string
	Winner   Position
}
