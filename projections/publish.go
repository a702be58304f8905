package projections

import (
	"context"
	"fmt"
	"slices"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// publication is one request's drafts, which are appended all or none.
type publication struct {
	drafts  []*domain.Draft
	keys    []Idempotency // of each draft
	whole   Idempotency   // of the request
	emitted bool          // from the intake: a duplicate is noted, never refused

	positions []domain.Position // of each draft's event, or of the event that won its key
	events    []*domain.Event   // nil where an earlier event won
	refusal   error
}

func newPublication(drafts []*domain.Draft) *publication {
	return &publication{drafts: drafts, keys: store.Column(drafts, draftIdempotency)}
}

// Publish appends prepared drafts, all or none, and returns their events once
// committed. repeated says that idempotency keys answered for every one.
func (l *Ledger) Publish(ctx context.Context, drafts []*domain.Draft, key Idempotency) (events []*domain.Event, repeated bool, err error) {
	p := newPublication(drafts)
	p.whole = key
	if err := l.submit(&submission{ctx: ctx, facts: len(drafts), bytes: draftBytes(drafts), publish: p}); err != nil {
		return nil, false, err
	}
	if p.refusal != nil {
		return nil, false, p.refusal
	}
	if !slices.Contains(p.events, nil) {
		return p.events, false, nil
	}

	stored, err := store.ReadEvents(ctx, l.Store.Reads, p.positions)
	if err != nil {
		return nil, false, err
	}
	events = store.Column(p.positions, func(position domain.Position) *domain.Event { return stored[position] })
	if slices.Contains(events, nil) {
		return nil, false, domain.Refuse(domain.Gone, "expired", "", "the event with this idempotency key has left retention")
	}
	events = store.Column(events, l.Directory.Visible)
	return events, !slices.ContainsFunc(p.events, func(e *domain.Event) bool { return e != nil }), nil
}

func (tx *Tx) publish(publications []*publication) error {
	var drafts []*domain.Draft
	var keys []Idempotency
	for _, p := range publications {
		drafts, keys = append(drafts, p.drafts...), append(append(keys, p.keys...), p.whole)
	}
	if err := tx.loadSequences(drafts...); err != nil {
		return err
	}
	if err := tx.loadClaims(slices.DeleteFunc(keys, func(k Idempotency) bool { return k.key == "" })); err != nil {
		return err
	}
	for _, p := range publications {
		p.refusal = tx.publishOne(p)
	}
	return nil
}

// publishOne refuses before it adds anything, so a refusal costs the rest of the group nothing.
func (tx *Tx) publishOne(p *publication) (refusal error) {
	p.events = make([]*domain.Event, len(p.drafts))
	if p.positions, refusal = tx.claims.earlier(p.whole); p.positions != nil {
		return refusal
	}
	if refusal := tx.checkKeys(p); refusal != nil {
		return refusal
	}
	for i, draft := range p.drafts {
		winner, _ := tx.claims.earlier(p.keys[i])
		switch {
		case winner == nil:
			p.events[i] = tx.addEvent(*draft)
			winner = []domain.Position{p.events[i].Position}
			tx.claims.add(p.keys[i], winner...)
		case p.emitted:
			tx.facts.Duplicates = append(tx.facts.Duplicates,
				&domain.Duplicate{Scope: draft.Scope, Position: tx.Next(), ID: draft.ID, Winner: winner[0]})
		}
		p.positions = append(p.positions, winner[0])
	}
	tx.claims.add(p.whole, p.positions...)
	return nil
}

// checkKeys refuses a key that stands for another event, earlier or in the same request.
func (tx *Tx) checkKeys(p *publication) error {
	if p.emitted {
		return nil
	}
	own := claims{}
	for i, key := range p.keys {
		_, err := tx.claims.earlier(key)
		if err == nil {
			_, err = own.earlier(key)
		}
		if err != nil && len(p.keys) > 1 {
			err = domain.Within(fmt.Sprintf("events[%d]", i), err)
		}
		if err != nil {
			return err
		}
		own.add(key)
	}
	return nil
}
