package reference

import (
	"crypto/rand"
	"fmt"
	"time"
)

// Event is a published event, already in the form that receivers get.
type Event struct {
	ID   string
	Org  string
	Body []byte
}

// NewEvent wraps data, which must be valid JSON, in an envelope like Hooklog's.
func NewEvent(org, eventType string, data []byte) Event {
	const envelope = `{"id":%q,"object":"event","type":%q,"version":"1","created_at":%q,` +
		`"livemode":false,"org":%q,"data":{"object":%s}}`

	// The time comes first so that ids land at the end of an index, as Hooklog's do.
	now := time.Now().UTC()
	id := fmt.Sprintf("evt_%x%.10s", now.UnixNano(), rand.Text())
	body := fmt.Appendf(nil, envelope, id, eventType, now.Format(time.RFC3339Nano), org, data)
	return Event{ID: id, Org: org, Body: body}
}
