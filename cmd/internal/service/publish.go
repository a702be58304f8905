package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// PublishParams are one event.
type PublishParams struct {
	Type        string `json:"type" maxLength:"255" example:"invoice.paid" doc:"Dot-separated words of A-Z a-z 0-9 _ -. It need not be in the catalog."`
	Data        Object `json:"data" doc:"Any JSON object. It arrives under data.object with its key order, digits and escapes as sent."`
	Version     string `json:"version,omitempty" maxLength:"255" doc:"Defaults to the catalog's current version, else 1."`
	ResourceURL string `json:"resource_url,omitempty" maxLength:"4096" doc:"A link to the full resource."`
	RequestID   string `json:"request_id,omitempty" maxLength:"255" doc:"Your request that caused the event. Defaults to this request's id."`
}

// BatchEvent is one event of a batch.
type BatchEvent struct {
	PublishParams
	IdempotencyKey string `json:"idempotency_key,omitempty" maxLength:"255"`
	Org            string `json:"org,omitempty" doc:"For a key that spans orgs."`
}

// BatchParams are events to be published all or none.
type BatchParams struct {
	Events BatchEvents `json:"events" minItems:"1" maxItems:"1000" nullable:"false"`
}

// BatchEvents are the events of a batch.
type BatchEvents []BatchEvent

// UnmarshalJSONFrom stops at the limit: a body of the largest size could hold ten million empty events.
func (b *BatchEvents) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]BatchEvent)(b))
	}
	_, err := decoder.ReadToken()
	for *b = nil; err == nil && decoder.PeekKind() != ']'; {
		if len(*b) == domain.MaxBatchEvents {
			return errBatchTooLong()
		}
		*b = append(*b, BatchEvent{})
		err = json.UnmarshalDecode(decoder, &(*b)[len(*b)-1])
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func errBatchTooLong() error {
	return domain.InvalidParam("events", "holds more than the limit of %d events: split the batch", domain.MaxBatchEvents)
}

// Publish returns the event once it is committed. repeated says that the idempotency key answered.
func (s *Service) Publish(ctx context.Context, c Caller, params PublishParams, idempotencyKey string) (event Event, repeated bool, err error) {
	if err := s.Ledger.Confirm(ctx); err != nil { // for the catalog
		return nil, false, err
	}
	draft, err := s.draft(c, BatchEvent{PublishParams: params, IdempotencyKey: idempotencyKey})
	if err != nil {
		return nil, false, err
	}
	events, repeated, err := s.Ledger.Publish(ctx, []*domain.Draft{draft}, projections.Idempotency{})
	if err != nil {
		return nil, false, err
	}
	return eventView(events[0]), repeated, nil
}

// PublishBatch is Publish for up to domain.MaxBatchEvents events, all or none.
func (s *Service) PublishBatch(ctx context.Context, c Caller, params BatchParams, idempotencyKey string) (list List[Event], repeated bool, err error) {
	switch n := len(params.Events); {
	case n == 0:
		return list, false, domain.InvalidParam("events", "must hold at least one event")
	case n > domain.MaxBatchEvents:
		return list, false, errBatchTooLong()
	}
	if err := s.Ledger.Confirm(ctx); err != nil {
		return list, false, err
	}
	drafts, hash := make([]*domain.Draft, len(params.Events)), sha256.New()
	for i, event := range params.Events {
		if drafts[i], err = s.draft(c, event); err != nil {
			return list, false, domain.Within(fmt.Sprintf("events[%d]", i), err)
		}
		if idempotencyKey != "" {
			hash.Write(slices.Concat(drafts[i].Fingerprint(), []byte(event.IdempotencyKey), []byte{0}))
		}
	}
	key, err := idempotency(c, "batch", idempotencyKey, hash.Sum(nil))
	if err != nil {
		return list, false, err
	}
	events, repeated, err := s.Ledger.Publish(ctx, drafts, key)
	return newList(events, false, eventView), repeated, err
}

func (s *Service) draft(c Caller, event BatchEvent) (*domain.Draft, error) {
	c, err := c.Narrow("org", event.Org, "", "")
	if err != nil {
		return nil, err
	}
	if err := c.RequireWrite(domain.MayPublish); err != nil {
		return nil, err
	}
	if len(event.Data) > s.MaxEventBytes {
		return nil, domain.Refuse(domain.TooLarge, "too_large", "data",
			"data is %d bytes: the limit is %d (HOOKLOG_MAX_EVENT_BYTES)", len(event.Data), s.MaxEventBytes)
	}
	draft := &domain.Draft{
		Scope: c.Scope, ID: domain.NewID(domain.EventPrefix), Type: event.Type, Version: event.Version, Data: event.Data,
		RequestID: cmp.Or(event.RequestID, c.RequestID), ResourceURL: event.ResourceURL, IdempotencyKey: event.IdempotencyKey,
		Traceparent: c.Traceparent,
	}
	if err := draft.Prepare(); err != nil {
		return nil, err
	}
	return draft, s.directory().CheckSchema(draft)
}
