package dispatch

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// sweeper applies changes to whole backlogs, a page of each endpoint in turn.
// A sweep can be repeated, so its place is kept in memory only.
type sweeper struct {
	ledger *projections.Ledger
	places map[domain.Position]sweepPlace // by endpoint
}

type sweepPlace struct{ asked, after domain.Position }

func (s *sweeper) piece(ctx context.Context) (time.Duration, error) {
	places := map[domain.Position]sweepPlace{}
	for _, endpoint := range projections.Select(s.ledger.Directory, func(e *domain.Endpoint) bool { return e.SweepAsked != 0 }) {
		var next sweepPlace
		err := s.ledger.Transact(ctx, func(tx *projections.Tx) (err error) {
			place := s.places[endpoint.Number]
			if next.asked = tx.Directory.Endpoint(endpoint.Number).SweepAsked; next.asked != place.asked {
				place.after = 0 // asked for anew
			}
			next.after, err = tx.Sweep(endpoint.Number, place.after)
			return err
		})
		if err != nil {
			return 0, err
		}
		places[endpoint.Number] = next
	}
	if s.places = places; len(places) > 0 {
		return 0, nil
	}
	return nothingToDo, nil
}
