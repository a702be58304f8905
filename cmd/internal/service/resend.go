package service

import (
	"context"
	"slices"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Redeliver makes a failed delivery pending, with a fresh retry window.
func (s *Service) Redeliver(ctx context.Context, c Caller, id string) (Delivery, error) {
	return s.moveDelivery(ctx, c, id, "redelivered", func(tx *projections.Tx, delivery *projections.Delivery, endpoint *domain.Endpoint) error {
		if !delivery.Failed {
			return domain.Refuse(domain.Conflict, "not_failed", "",
				"this delivery is %s, and only a failed one can be redelivered: to send it anyway, replay its event", delivery.Status())
		}
		if err := s.checkSendable(endpoint, delivery.Event); err != nil {
			return err
		}
		tx.Reopen(endpoint, []*projections.Delivery{delivery}, domain.StepTerms{Trigger: domain.TriggerRedelivery})
		return nil
	})
}

// Skip fails a pending delivery, which lets an ordered endpoint's next one go.
func (s *Service) Skip(ctx context.Context, c Caller, id string) (Delivery, error) {
	return s.moveDelivery(ctx, c, id, "skipped", func(tx *projections.Tx, delivery *projections.Delivery, endpoint *domain.Endpoint) error {
		if !delivery.Pending {
			return domain.Refuse(domain.Conflict, "not_pending", "", "this delivery is %s, and only a pending one can be skipped", delivery.Status())
		}
		tx.Step(domain.Abandon, endpoint, []domain.Position{delivery.Event}, domain.StepTerms{Reason: domain.ReasonSkipped})
		delivery.Pending, delivery.Failed, delivery.Reason = false, true, domain.ReasonSkipped
		return nil
	})
}

// moveDelivery answers with the delivery as move left it, though an attempt may follow at once.
func (s *Service) moveDelivery(ctx context.Context, c Caller, id, action string,
	move func(*projections.Tx, *projections.Delivery, *domain.Endpoint) error,
) (Delivery, error) {
	var delivery *projections.Delivery
	err := s.change(ctx, c, domain.MayManage, func(tx *projections.Tx) (err error) {
		if delivery, err = s.findDelivery(tx.Context(), tx.Conn, c, id); err != nil {
			return err
		}
		endpoint := tx.Directory.Endpoint(delivery.Endpoint)
		delivery.ApplyCutOff(endpoint)
		tx.Note(domain.KindDelivery, id, delivery.Scope, c.did(action, map[string]any{"event": delivery.EventID, "endpoint": endpoint.ID}))
		return move(tx, delivery, endpoint)
	})
	if err != nil {
		return Delivery{}, err
	}
	list, err := s.viewDeliveries(ctx, false, delivery)
	if err != nil {
		return Delivery{}, err
	}
	return list.Data[0], nil
}

func checkGathers(endpoint *domain.Endpoint) error {
	switch {
	case endpoint.Deleted:
		return domain.Refuse(domain.Conflict, "endpoint_deleted", "endpoint", "the endpoint %s has been deleted", endpoint.ID)
	case !endpoint.Gathers():
		return domain.Refuse(domain.Conflict, "endpoint_disabled", "endpoint", "the endpoint %s is disabled: enable it first", endpoint.ID)
	default:
		return nil
	}
}

func (s *Service) checkSendable(endpoint *domain.Endpoint, event domain.Position) error {
	if s.directory().Erased(endpoint.Org, event) {
		return domain.Refuse(domain.Conflict, "erased", "", "the event's payload has been erased, so it cannot be sent again")
	}
	if s.directory().Expired(event) {
		return domain.Refuse(domain.Gone, "expired", "", "the event has left retention, so it cannot be sent again")
	}
	return checkGathers(endpoint)
}

// ReplayEventParams choose where one event is sent again.
type ReplayEventParams struct {
	Endpoint string `json:"endpoint,omitempty" doc:"Without it, every endpoint that is not disabled, subscribes to the event and is older than it."`
}

// ReplayEvent sends an event again, whatever happened before, and lists the deliveries that are now pending.
func (s *Service) ReplayEvent(ctx context.Context, c Caller, id string, params ReplayEventParams) (list List[Delivery], err error) {
	if err := c.RequireWrite(domain.MayManage); err != nil {
		return list, err
	}
	event, err := s.findEvent(ctx, c, id)
	if err != nil {
		return list, err
	}
	var deliveries []*projections.Delivery
	err = s.transact(ctx, c, func(tx *projections.Tx) (err error) {
		if deliveries, err = s.replayTargets(tx, c, event, params.Endpoint); err != nil {
			return err
		}
		var endpoints []string
		for _, delivery := range deliveries {
			endpoint := tx.Directory.Endpoint(delivery.Endpoint)
			if err := s.checkSendable(endpoint, event.Position); err != nil {
				return err
			}
			tx.Reopen(endpoint, []*projections.Delivery{delivery}, domain.StepTerms{Trigger: domain.TriggerReplay})
			endpoints = append(endpoints, endpoint.ID)
		}
		tx.Note(domain.KindEvent, event.ID, event.Scope, c.did("replayed", map[string]any{"endpoints": endpoints}))
		return nil
	})
	if err != nil {
		return list, err
	}
	return s.viewDeliveries(ctx, false, deliveries...)
}

func (s *Service) replayTargets(tx *projections.Tx, c Caller, event *domain.Event, named string) ([]*projections.Delivery, error) {
	endpoints := s.endpointsOf(event.Scope)
	if named != "" {
		endpoint, err := find[*domain.Endpoint](s, c, named)
		if err != nil {
			return nil, domain.Within("endpoint", err)
		}
		endpoints = []*domain.Endpoint{endpoint}
	}
	deliveries, err := projections.ReadDeliveries(tx.Context(), tx.Conn,
		store.Column(endpoints, func(e *domain.Endpoint) domain.Pair { return domain.Pair{Event: event.Position, Endpoint: e.Number} })...)
	if err != nil {
		return nil, err
	}
	if named == "" {
		everything := domain.Replay{Only: domain.OnlyAll}
		return slices.DeleteFunc(deliveries, func(d *projections.Delivery) bool {
			endpoint := tx.Directory.Endpoint(d.Endpoint)
			return !endpoint.Gathers() || !everything.Takes(event, endpoint, d.Standing)
		}), nil
	}
	if len(deliveries) == 1 && !deliveries[0].Exists() && !endpoints[0].Wants(event) {
		return nil, domain.Refuse(domain.Conflict, "not_subscribed", "endpoint", "the endpoint does not subscribe to %s", event.Type)
	}
	return deliveries, nil
}
