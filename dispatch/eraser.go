package dispatch

import (
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// eraser removes deleted orgs' payloads, a page of each in turn. A page can be
// repeated, so its place is kept in memory only.
type eraser struct {
	ledger *projections.Ledger
	places map[domain.Position]projections.ErasurePlace // by erasure
}

func (e *eraser) piece(ctx context.Context) (wait time.Duration, err error) {
	places := map[domain.Position]projections.ErasurePlace{}
	for _, erasure := range projections.Select(e.ledger.Directory, func(e *domain.Erasure) bool { return !e.Done }) {
		if places[erasure.Number], err = e.ledger.EraseOrgPage(ctx, erasure, e.places[erasure.Number]); err != nil {
			return 0, err
		}
	}
	if e.places = places; len(places) > 0 {
		return 0, nil
	}
	return nothingToDo, nil
}
