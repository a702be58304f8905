package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Event is an event as the API and receivers see it. The harness declares its
// own types so that a renamed field in the product fails a test.
type Event struct {
	ID          string    `json:"id"`
	Object      string    `json:"object"`
	Type        string    `json:"type"`
	Version     string    `json:"version"`
	CreatedAt   time.Time `json:"created_at"`
	Livemode    bool      `json:"livemode"`
	Org         string    `json:"org"`
	Sequence    int       `json:"sequence"`
	RequestID   string    `json:"request_id"`
	ResourceURL string    `json:"resource_url"`
	Data        struct {
		Object json.RawMessage `json:"object"`
	} `json:"data"`

	// JSON is the whole event, byte for byte.
	JSON string `json:"-"`
}

// UnmarshalJSON keeps the bytes beside the fields.
func (e *Event) UnmarshalJSON(data []byte) error {
	type fields Event
	e.JSON = string(data)
	return json.Unmarshal(data, (*fields)(e))
}

// Payload returns the publisher's data, byte for byte.
func (e Event) Payload() string { return string(e.Data.Object) }

// IDs returns the events' ids, in order.
func IDs(events []Event) []string {
	var ids []string
	for _, event := range events {
		ids = append(ids, event.ID)
	}
	return ids
}

// EventBody returns a request to publish, with data exactly as given.
func EventBody(eventType, data string) string {
	return fmt.Sprintf(`{"type":%q,"data":%s}`, eventType, data)
}

// BatchBody joins event bodies into a request to publish them together.
func BatchBody(events ...string) string {
	return `{"events":[` + strings.Join(events, ",") + `]}`
}

// Publish publishes one event.
func (c *Client) Publish(eventType, data string) Event {
	c.t.Helper()
	return Decode[Event](c.Post("/v1/events", EventBody(eventType, data)).Expect(http.StatusCreated))
}

// TryPublish is like Publish, for other goroutines and for nodes that may be gone.
func (c *Client) TryPublish(eventType, data string) (Event, error) {
	var event Event
	response, err := c.Try(http.MethodPost, "/v1/events", EventBody(eventType, data))
	if err != nil {
		return event, err
	}
	if response.Status != http.StatusCreated {
		return event, fmt.Errorf("not published: %s", response)
	}
	err = json.Unmarshal(response.Body, &event)
	return event, err
}

// PublishBatch publishes event bodies in one request.
func (c *Client) PublishBatch(events ...string) []Event {
	c.t.Helper()
	return Decode[Page[Event]](c.Post("/v1/events/batch", BatchBody(events...)).Expect(http.StatusCreated)).Data
}

// PublishMany publishes count empty events in as few batches as possible.
func (c *Client) PublishMany(eventType string, count int) []Event {
	c.t.Helper()
	var events []Event
	for batch := range slices.Chunk(slices.Repeat([]string{EventBody(eventType, `{}`)}, count), 1000) {
		events = append(events, c.PublishBatch(batch...)...)
	}
	return events
}

// Event reads an event.
func (c *Client) Event(id string) Event {
	c.t.Helper()
	return Decode[Event](c.Get("/v1/events/" + id).Expect(http.StatusOK))
}

// WaitForEvent reads an emitted event once it has reached the log.
func (c *Client) WaitForEvent(id string) Event {
	c.t.Helper()
	WaitFor(c.t, id+" to reach the log", func() bool {
		return c.Get("/v1/events/"+id).Status != http.StatusNotFound
	})
	return c.Event(id)
}

// Events lists all events, oldest first. Filters are like "types=invoice.*".
func (c *Client) Events(filters ...string) []Event {
	c.t.Helper()
	return List[Event](c, "/v1/events?order=asc&"+strings.Join(filters, "&"))
}

// Replay sends an event again to all of its endpoints.
func (c *Client) Replay(id string) {
	c.t.Helper()
	c.Post("/v1/events/"+id+"/replay", Object{}).Expect(http.StatusAccepted)
}
