package service

import (
	"cmp"
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// RollParams say how long the old secret keeps signing.
type RollParams struct {
	OverlapHours *float64 `json:"overlap_hours,omitempty" minimum:"0" maximum:"168" example:"24" doc:"The default is 24."`
}

// RollSecret gives an endpoint a new secret, and returns it.
func (s *Service) RollSecret(ctx context.Context, c Caller, id string, params RollParams, idempotencyKey string) (view Endpoint, repeated bool, err error) {
	hours := *cmp.Or(params.OverlapHours, new(24.0))
	key, err := idempotency(c, "change", idempotencyKey, "roll secret", id, hours)
	if err := cmp.Or(validate(params), err); err != nil {
		return view, false, err
	}
	var endpoint *domain.Endpoint
	err = s.change(ctx, c, domain.MayManage, func(tx *projections.Tx) (err error) {
		if endpoint, err = find[*domain.Endpoint](s, c, id); err != nil {
			return err
		}
		endpoint, repeated, err = projections.Once(tx, key, func() (*domain.Endpoint, error) { return s.roll(tx, c, *endpoint, hours) })
		return err
	})
	if err == nil {
		s.settle(ctx, endpoint)
		view, err = s.viewWithSecret(ctx, endpoint)
	}
	return view, repeated, err
}

func (s *Service) roll(tx *projections.Tx, c Caller, endpoint domain.Endpoint, hours float64) (*domain.Endpoint, error) {
	credentials, err := s.Keyring.Open(tx.Context(), tx.Conn, &endpoint)
	if err != nil {
		return nil, err
	}
	next, _ := domain.NewSecret("") // only a brought one can be refused
	if err := credentials.Roll(next, tx.Now, time.Duration(hours*float64(time.Hour))); err != nil {
		return nil, err
	}
	return &endpoint, s.saveEndpoint(tx, &endpoint, credentials, c.did("secret_rolled", map[string]any{"overlap_hours": hours}))
}
