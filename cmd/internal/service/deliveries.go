package service

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Delivery is one event owed to one endpoint.
type Delivery struct {
	ID                 string      `json:"id" example:"whdel_0001k4nzq8b3c00001k4nzp2r7"`
	Object             domain.Kind `json:"object" enum:"webhook_delivery"`
	Org                string      `json:"org" example:"acme"`
	Livemode           bool        `json:"livemode"`
	Event              string      `json:"event"`
	EventType          string      `json:"event_type" example:"invoice.paid"`
	Endpoint           string      `json:"endpoint"`
	Status             string      `json:"status" enum:"pending,succeeded,failed"`
	AttemptCount       int         `json:"attempt_count"`
	NextAttemptAt      *string     `json:"next_attempt_at" format:"date-time" doc:"When it is due. A pause, a limit or an open circuit may hold it longer."`
	LastAttemptAt      *string     `json:"last_attempt_at" format:"date-time"`
	LastResponseStatus *int        `json:"last_response_status"`
	FailureReason      *string     `json:"failure_reason" example:"retries_exhausted"`
	FailureDetail      *string     `json:"failure_detail" doc:"More about a failure that no attempt explains."`
	CreatedAt          string      `json:"created_at" format:"date-time" doc:"The event's."`
	Attempts           []Attempt   `json:"attempts,omitzero" nullable:"false" doc:"Oldest first. Not in lists."`
}

// Attempt is one request to a receiver.
type Attempt struct {
	Number         int     `json:"number" example:"1"`
	At             string  `json:"at" format:"date-time"`
	URL            string  `json:"url" example:"https://example.com/hooks"`
	Trigger        string  `json:"trigger" enum:"first,retry,redelivery,replay,test"`
	Status         string  `json:"status" enum:"succeeded,failed"`
	ResponseStatus *int    `json:"response_status" example:"200"`
	ResponseBody   string  `json:"response_body" doc:"The first 1 KiB. Bytes that are not text show as U+FFFD."`
	DurationMS     int64   `json:"duration_ms" example:"42"`
	Error          *string `json:"error" doc:"Why there was no response."`
}

func attemptView(a *domain.Attempt) Attempt {
	view := Attempt{
		Number: a.Number, At: domain.FormatTime(a.At), URL: a.URL, Trigger: a.Trigger, Status: domain.Succeeded,
		ResponseStatus: domain.OrNull(a.ResponseStatus), ResponseBody: domain.Readable(string(a.ResponseBody)),
		DurationMS: a.Duration.Round(time.Millisecond).Milliseconds(),
	}
	if a.Failure != nil {
		view.Status, view.Error = domain.Failed, domain.OrNull(a.Failure.Error)
	}
	return view
}

// viewDeliveries syncs first: the rows may name an endpoint that is newer than this node knew.
func (s *Service) viewDeliveries(ctx context.Context, more bool, deliveries ...*projections.Delivery) (List[Delivery], error) {
	if err := s.Ledger.Sync(ctx); err != nil {
		return List[Delivery]{}, err
	}
	return newList(deliveries, more, func(d *projections.Delivery) Delivery {
		view := Delivery{
			ID: d.ID(), Object: domain.KindDelivery, Org: d.Org, Livemode: d.Livemode(), Event: d.EventID, EventType: d.EventType,
			Endpoint: s.directory().Endpoint(d.Endpoint).ID, Status: d.Status(), AttemptCount: d.Attempts,
			LastResponseStatus: domain.OrNull(d.LastStatus), FailureReason: domain.OrNull(d.Reason), FailureDetail: domain.OrNull(d.Detail),
			CreatedAt: domain.FormatTime(d.CreatedAt),
		}
		if d.Pending {
			view.NextAttemptAt = domain.TimeOrNull(max(d.Due, d.Event))
		}
		if d.LastAttemptAt != nil {
			view.LastAttemptAt = new(domain.FormatTime(*d.LastAttemptAt))
		}
		return view
	}), nil
}

// DeliveryQuery asks for a page of deliveries.
type DeliveryQuery struct {
	PageParams
	RangeParams
	Endpoint string `query:"endpoint"`
	Event    string `query:"event"`
	Status   string `query:"status" enum:"pending,succeeded,failed" doc:"failed lists the dead letters."`
}

// ListDeliveries returns a page of deliveries, in the order of their events.
func (s *Service) ListDeliveries(ctx context.Context, c Caller, query DeliveryQuery) (list List[Delivery], err error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return list, err
	}
	filter, err := s.deliveryFilter(ctx, c, query)
	if err != nil {
		return list, err
	}
	// The cursor is only a place, so it serves even if its delivery has gone.
	beyond, ok := domain.ParseDeliveryID(query.StartingAfter)
	if endpoint := s.directory().Endpoint(beyond.Endpoint); query.StartingAfter != "" && (!ok || endpoint == nil || !c.sees(endpoint)) {
		return list, domain.Within("starting_after", domain.NotFound("delivery", query.StartingAfter))
	}
	deliveries, more, err := s.Ledger.ListDeliveries(ctx, filter, beyond, query.page())
	if err != nil {
		return list, err
	}
	return s.viewDeliveries(ctx, more, deliveries...)
}

func (s *Service) deliveryFilter(ctx context.Context, c Caller, query DeliveryQuery) (filter projections.DeliveryFilter, err error) {
	if filter.EventFilter, err = s.eventFilter(c, query.RangeParams); err != nil {
		return filter, err
	}
	switch filter.Status = query.Status; query.Status {
	case "", domain.Pending, domain.Succeeded, domain.Failed:
	default:
		return filter, domain.InvalidParam("status", "must be pending, succeeded or failed")
	}
	if query.Endpoint != "" {
		endpoint, err := findEvenDeleted[*domain.Endpoint](s, c, query.Endpoint)
		if err != nil {
			return filter, domain.Within("endpoint", err)
		}
		filter.Endpoint, filter.Scope = endpoint.Number, endpoint.Scope
	}
	if query.Event != "" {
		event, err := s.findEvent(ctx, c, query.Event)
		if err != nil {
			return filter, domain.Within("event", err)
		}
		filter.Event, filter.Scope = event.Position, event.Scope
	}
	return filter, nil
}

func (s *Service) findDelivery(ctx context.Context, q store.Querier, c Caller, id string) (*projections.Delivery, error) {
	delivery, err := projections.FindDelivery(ctx, q, c.Scope, id)
	if err == nil && delivery.Event < s.historyStart(c) {
		return nil, domain.NotFound("delivery", id)
	}
	return delivery, err
}

// GetDelivery fetches a delivery with every attempt.
func (s *Service) GetDelivery(ctx context.Context, c Caller, id string) (Delivery, error) {
	if err := c.Require(domain.MayRead); err != nil {
		return Delivery{}, err
	}
	delivery, err := s.findDelivery(ctx, s.reads(), c, id)
	if err != nil {
		return Delivery{}, err
	}
	attempts, err := projections.ReadAttempts(ctx, s.reads(), delivery)
	if err != nil {
		return Delivery{}, err
	}
	list, err := s.viewDeliveries(ctx, false, delivery)
	if err != nil {
		return Delivery{}, err
	}
	view := list.Data[0]
	view.Attempts = store.Column(attempts, func(a *domain.Attempt) Attempt {
		if s.directory().Erased(a.Org, a.Event) {
			a.ResponseBody = nil
		}
		return attemptView(a)
	})
	return view, nil
}
