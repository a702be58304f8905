package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
)

// Request is what a delivery's next attempt would send, less its signatures and write-only values.
type Request struct {
	URL     string
	Headers domain.HeaderNames
	Body    []byte // nil once the payload has been erased

	// The endpoint's state.
	Status               domain.EndpointStatus
	CircuitOpen, Deleted bool
}

// DeliveryRequest describes the request of a delivery that the caller has just read.
func (s *Service) DeliveryRequest(ctx context.Context, c Caller, delivery Delivery) (Request, error) {
	endpoint, err := findEvenDeleted[*domain.Endpoint](s, c, delivery.Endpoint)
	if err != nil {
		return Request{}, err
	}
	event, err := s.findEvent(ctx, c, delivery.Event)
	if err != nil {
		return Request{}, err
	}
	request := Request{URL: endpoint.URL, Headers: s.Sender.Headers, Status: endpoint.Status, CircuitOpen: endpoint.CircuitOpen, Deleted: endpoint.Deleted}
	if !event.Erased() {
		request.Body = s.Sender.Body(endpoint, event)
	}
	return request, nil
}
