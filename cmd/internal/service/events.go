package service

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// Event is an event's bytes, the same that receivers get. Envelope is their shape.
type Event json.RawMessage

// Envelope describes an Event, and is for reading one.
type Envelope struct {
	ID          string  `json:"id" example:"evt_01h455vb4pex5vsknk084sn02q"`
	Object      string  `json:"object" enum:"event"`
	Type        string  `json:"type" example:"invoice.paid"`
	Version     string  `json:"version" example:"1"`
	CreatedAt   string  `json:"created_at" format:"date-time" example:"2027-01-02T15:04:05.123456Z"`
	Livemode    bool    `json:"livemode"`
	Org         string  `json:"org" example:"acme"`
	Sequence    int64   `json:"sequence" example:"42" doc:"Counts 1, 2, 3 … within one org and mode."`
	RequestID   *string `json:"request_id"`
	ResourceURL *string `json:"resource_url"`
	SchemaError string  `json:"schema_error,omitempty" doc:"Only on an event emitted from SQL that breaks its type's schema."`
	Erased      bool    `json:"erased,omitempty" doc:"Only once the payload has been erased."`
	Data        Payload `json:"data"`
}

// Payload holds the publisher's data.
type Payload struct {
	Object Object `json:"object"`
}

// MarshalJSON implements json.Marshaler.
func (e Event) MarshalJSON() ([]byte, error) { return e, nil }

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(text []byte) error { return (*json.RawMessage)(e).UnmarshalJSON(text) }

// Schema implements huma.SchemaProvider.
func (Event) Schema(registry huma.Registry) *huma.Schema {
	return registry.Schema(reflect.TypeFor[Envelope](), true, "")
}

// Envelope decodes the event.
func (e Event) Envelope() (envelope Envelope, err error) {
	err = json.Unmarshal(e, &envelope)
	return envelope, err
}

func eventView(event *domain.Event) Event { return event.Body }

// RangeParams select events by type and time.
type RangeParams struct {
	Types string `query:"types" example:"invoice.*,customer.created" doc:"Comma-separated types, with wildcards."`
	Since string `query:"since" doc:"Inclusive. RFC 3339, a date or Unix seconds."`
	Until string `query:"until" doc:"Exclusive. RFC 3339, a date or Unix seconds."`

	RequestID  string `query:"request_id"`
	ResourceID string `query:"resource_id" doc:"The top-level id of the event's data."`
}

func (s *Service) eventFilter(c Caller, p RangeParams) (filter projections.EventFilter, err error) {
	filter = projections.EventFilter{Scope: c.Scope, From: s.historyStart(c), RequestID: p.RequestID, ResourceID: p.ResourceID}
	if filter.Types, err = domain.ParsePatterns("types", strings.Split(p.Types, ",")); err != nil {
		return filter, err
	}
	filter.Since, filter.Until, err = parseRange(p.Since, p.Until)
	return filter, cmp.Or(err,
		domain.CheckText("request_id", p.RequestID, domain.MaxNameBytes),
		domain.CheckText("resource_id", p.ResourceID, domain.MaxNameBytes))
}

// EventQuery asks for a page of events.
type EventQuery struct {
	PageParams
	RangeParams
}

// ListEvents returns a page of events. Read oldest first, it never skips one.
func (s *Service) ListEvents(ctx context.Context, c Caller, query EventQuery) (list List[Event], err error) {
	filter, beyond, err := s.beginEventList(ctx, c, query)
	if err != nil {
		return list, err
	}
	events, more, err := s.Ledger.ListEvents(ctx, filter, beyond, query.page())
	return newList(events, more, eventView), err
}

// ListEventHeaders is ListEvents without the bodies.
func (s *Service) ListEventHeaders(ctx context.Context, c Caller, query EventQuery) (list List[*domain.Event], err error) {
	filter, beyond, err := s.beginEventList(ctx, c, query)
	if err != nil {
		return list, err
	}
	events, more, err := projections.ListEventHeaders(ctx, s.reads(), filter, beyond, query.page())
	return newList(events, more, func(event *domain.Event) *domain.Event {
		if s.directory().Erased(event.Org, event.Position) {
			event.ResourceID = ""
		}
		return event
	}), err
}

func (s *Service) beginEventList(ctx context.Context, c Caller, query EventQuery) (filter projections.EventFilter, beyond domain.Position, err error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return filter, 0, err
	}
	if filter, err = s.eventFilter(c, query.RangeParams); err != nil || query.StartingAfter == "" {
		return filter, 0, err
	}
	last, err := s.findEvent(ctx, c, query.StartingAfter)
	if err != nil {
		return filter, 0, domain.Within("starting_after", err)
	}
	return filter, last.Position, nil
}

// GetEvent fetches one event.
func (s *Service) GetEvent(ctx context.Context, c Caller, id string) (Event, error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return nil, err
	}
	event, err := s.findEvent(ctx, c, id)
	if err != nil {
		return nil, err
	}
	return eventView(event), nil
}

// findEvent looks up an event that the caller may see.
func (s *Service) findEvent(ctx context.Context, c Caller, id string) (*domain.Event, error) {
	event, err := s.Ledger.FindEvent(ctx, c.Scope, id)
	if err == nil && event.Position < s.historyStart(c) {
		return nil, domain.NotFound("event", id)
	}
	return event, err
}
