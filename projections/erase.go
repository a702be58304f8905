package projections

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// EraseEvent erases a payload and fails the deliveries that are owed it, unless that has been done.
func (tx *Tx) EraseEvent(event *domain.Event, audit domain.Audit) error {
	if tx.Directory.Erased(event.Org, event.Position) {
		return nil
	}
	// Not only event.Endpoints: a replay may have brought it to others.
	deliveries, err := ReadDeliveries(tx.ctx, tx.Conn, store.Column(tx.Directory.Endpoints(event.Scope), func(e *domain.Endpoint) domain.Pair {
		return domain.Pair{Event: event.Position, Endpoint: e.Number}
	})...)
	if err != nil {
		return err
	}
	for _, delivery := range deliveries {
		if delivery.Pending {
			tx.Step(domain.Abandon, tx.Directory.Endpoint(delivery.Endpoint), []domain.Position{event.Position}, domain.StepTerms{Reason: domain.ReasonErased})
		}
	}
	tx.Put(&domain.Erasure{Meta: domain.Meta{ID: event.ID, Scope: event.Scope}, Event: event.Position, Done: true}, Bookkeeping)
	tx.Note(domain.KindEvent, event.ID, event.Scope, audit)
	store.QueueErasure(tx.Batch, event)
	return nil
}

// beginOrgErasure hides all of an org's payloads at once. EraseOrgPage then removes them.
func (tx *Tx) beginOrgErasure(org string) {
	tx.Put(&domain.Erasure{Meta: domain.Meta{ID: domain.OrgErasureID(org), Scope: domain.Scope{Org: org}}}, Bookkeeping)
}

// predatesOrgDeletion reports whether a draft was emitted before its org was deleted, and so must never reach the log.
func (tx *Tx) predatesOrgDeletion(draft *domain.Draft) bool {
	erasure := Find[*domain.Erasure](tx.Directory, domain.OrgErasureID(draft.Org))
	return erasure != nil && domain.PositionAt(draft.EmittedAt) < erasure.Number
}

// erasurePageSize keeps each transaction short.
const erasurePageSize = 200

// ErasurePlace is how far an org's erasure has come in each mode. The zero value is its start.
type ErasurePlace struct{ test, live domain.Position }

// EraseOrgPage erases the next page of a deleted org's payloads. After the last, it marks the erasure as done.
func (l *Ledger) EraseOrgPage(ctx context.Context, erasure *domain.Erasure, place ErasurePlace) (ErasurePlace, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	next := place
	var events []*domain.Event
	last := true
	for mode, after := range map[string]*domain.Position{domain.Test: &next.test, domain.Live: &next.live} {
		filter := EventFilter{Scope: domain.Scope{Org: erasure.Org, Mode: mode}, Before: erasure.Number}
		page, more, err := l.ListEvents(ctx, filter, *after, Page{Limit: erasurePageSize, Ascending: true})
		if err != nil {
			return place, err
		}
		if len(page) > 0 {
			*after = page[len(page)-1].Position
		}
		events, last = append(events, page...), last && !more
	}
	// No head lock: an attempt that is recorded from now on has no excerpt.
	batch := store.IndexedBatch()
	store.QueueErasure(batch, events...)
	if last { // the mover drops the org's other rows, but never looks at these again
		batch.Queue(`DELETE FROM hooklog.intake WHERE org = $1 AND created < $2 AND rejected IS NOT NULL`, erasure.Org, erasure.Number.Time())
	}
	if err := l.Store.Work.SendBatch(ctx, batch).Close(); err != nil {
		return place, fmt.Errorf("erase payloads: %w", err)
	}
	if !last {
		return next, nil
	}
	return next, l.Transact(ctx, func(tx *Tx) error {
		current := *Find[*domain.Erasure](tx.Directory, erasure.ID)
		if current.Number == erasure.Number && !current.Done { // the org may have been deleted again
			current.Done = true
			tx.Put(&current, Bookkeeping)
			tx.Note(domain.KindOrg, erasure.Org, erasure.Scope, domain.Audit{Actor: domain.SystemActor, Action: "erased"})
		}
		return nil
	})
}
