package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// EraseEvent removes an event's payload from every table, and answers with what
// is left. No attempt at it starts after that. Erasing it again changes nothing.
func (s *Service) EraseEvent(ctx context.Context, c Caller, id string) (Event, error) {
	if err := c.RequireWrite(domain.MayOwn); err != nil {
		return nil, err
	}
	event, err := s.findEvent(ctx, c, id)
	if err != nil {
		return nil, err
	}
	err = s.transact(ctx, c, func(tx *projections.Tx) error { return tx.EraseEvent(event, c.did("erased", nil)) })
	if err != nil {
		return nil, err
	}
	s.settleEverywhere(ctx)
	return event.ErasedBody(), nil
}
