package domain

import "strings"

// The types of Hooklog's own events.
const (
	EndpointDisabledType = "webhook_endpoint.disabled"
	EndpointEnabledType  = "webhook_endpoint.enabled"
	CircuitOpenedType    = "webhook_endpoint.circuit_opened"
	CircuitClosedType    = "webhook_endpoint.circuit_closed"
	DeliveryFailedType   = "webhook_delivery.failed"
	ReplayCompletedType  = "webhook_replay.completed"

	// PingType is the type of a test event that names none.
	PingType = "webhook.ping"
)

// EndpointHealthTypes are the own events that are copied to OperatorOrg.
var EndpointHealthTypes = Patterns{EndpointDisabledType, EndpointEnabledType, CircuitOpenedType, CircuitClosedType}

// IsOwnType reports whether only Hooklog may publish the type.
func IsOwnType(eventType string) bool {
	return strings.HasPrefix(eventType, "webhook_") &&
		(eventType == DeliveryFailedType || eventType == ReplayCompletedType || EndpointHealthTypes.name(eventType))
}

// EndpointReport is the data of the webhook_endpoint.* events.
type EndpointReport struct {
	ID                 string         `json:"id"`
	Object             Kind           `json:"object"`
	Event              string         `json:"event"` // the type, for receivers of the bare data
	Org                string         `json:"org"`
	Livemode           bool           `json:"livemode"`
	URL                string         `json:"url"`
	Status             EndpointStatus `json:"status"`
	DisabledReason     *string        `json:"disabled_reason"`
	FailingSince       *string        `json:"failing_since"`
	LastResponseStatus *int           `json:"last_response_status"`
	LastError          *string        `json:"last_error"`
	Text               string         `json:"text"` // one sentence, which chat services show as it is
}

var endpointNews = map[string]string{
	EndpointDisabledType: "was disabled",
	EndpointEnabledType:  "was enabled",
	CircuitOpenedType:    "is failing, and gets only probes until it answers",
	CircuitClosedType:    "has recovered",
}

// NewEndpointReport describes an endpoint after the change that eventType names.
func NewEndpointReport(eventType string, endpoint *Endpoint, incident Incident) EndpointReport {
	return EndpointReport{
		ID: endpoint.ID, Object: KindEndpoint, Event: eventType, Org: endpoint.Org, Livemode: endpoint.Livemode(),
		URL: endpoint.URL, Status: endpoint.Status, DisabledReason: OrNull(endpoint.DisabledReason),
		FailingSince:       TimeOrNull(incident.FailingSince),
		LastResponseStatus: OrNull(incident.ResponseStatus), LastError: OrNull(incident.Error),
		// Ids only: a chat service would read markup in a customer's URL.
		Text: "Webhook endpoint " + endpoint.ID + " of " + endpoint.Org + " " + endpointNews[eventType] + ".",
	}
}

// DeliveryReport is the data of webhook_delivery.failed.
type DeliveryReport struct {
	ID                 string  `json:"id"`
	Object             Kind    `json:"object"`
	Event              string  `json:"event"`
	EventType          string  `json:"event_type"`
	Endpoint           string  `json:"endpoint"`
	FailureReason      string  `json:"failure_reason"`
	AttemptCount       int     `json:"attempt_count"`
	LastResponseStatus *int    `json:"last_response_status"`
	LastError          *string `json:"last_error"`
}

// ReplayReport is the data of webhook_replay.completed.
type ReplayReport struct {
	ID        string `json:"id"`
	Object    Kind   `json:"object"`
	Total     int    `json:"total"`
	Succeeded int    `json:"succeeded"`
	Failed    int    `json:"failed"`
}

// OrNull makes a zero value null in JSON.
func OrNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// TimeOrNull is a position as a time in JSON, null if it is zero.
func TimeOrNull(p Position) *string {
	if p == 0 {
		return nil
	}
	return new(FormatTime(p.Time()))
}
