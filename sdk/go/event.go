package hooklog

import (
	"bytes"
	"encoding/json"
	"time"
)

// Event is a published event, as receivers, listings and the stream show it.
type Event struct {
	ID          string    `json:"id"`
	Type        string    `json:"type"`
	Version     string    `json:"version"`
	CreatedAt   time.Time `json:"created_at"`
	Livemode    bool      `json:"livemode"`
	Org         string    `json:"org"`
	Sequence    int64     `json:"sequence"` // counts from 1 within an org and mode; 0 for a test event
	RequestID   string    `json:"request_id"`
	ResourceURL string    `json:"resource_url"`
	URL         string    `json:"url,omitempty"` // where to fetch a thin event's data
	Test        bool      `json:"test,omitempty"`
	Erased      bool      `json:"erased,omitempty"`
	Data        struct {
		Object json.RawMessage `json:"object"` // the publisher's data
	} `json:"data"`

	// Raw is the whole event, byte for byte.
	Raw json.RawMessage `json:"-"`
}

// UnmarshalJSON keeps the bytes beside the fields.
func (e *Event) UnmarshalJSON(text []byte) error {
	type fields Event
	e.Raw = bytes.Clone(text)
	return json.Unmarshal(text, (*fields)(e))
}

// Draft is an event to publish or emit.
type Draft struct {
	Type string `json:"type"`
	// Data must encode as a JSON object. A json.RawMessage keeps its key order, digits and escapes.
	Data any `json:"data"`

	Org            string `json:"org,omitempty"`             // needed by Emit; a Client defaults to its own
	IdempotencyKey string `json:"idempotency_key,omitempty"` // for 24 hours, the first event with this key wins
	Version        string `json:"version,omitempty"`
	RequestID      string `json:"request_id,omitempty"`
	ResourceURL    string `json:"resource_url,omitempty"`
}

// Mode keeps test data and live data apart.
type Mode string

// The two modes.
const (
	Test Mode = "test"
	Live Mode = "live"
)

// encode is json.Marshal, without its rewriting of <, > and & in raw messages.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
