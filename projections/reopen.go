package projections

import (
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// Reopen makes some of an endpoint's deliveries pending in a new round, due now unless
// the terms say later. It updates the deliveries to match.
func (tx *Tx) Reopen(endpoint *domain.Endpoint, deliveries []*Delivery, terms domain.StepTerms) {
	terms.Due = max(terms.Due, tx.Now)
	terms.Attempts = store.Column(deliveries, func(d *Delivery) int { return d.Attempts })
	terms.Sizes = store.Column(deliveries, func(d *Delivery) int { return d.Size })
	tx.Step(domain.Reopen, endpoint, eventsOf(deliveries), terms)
	for _, d := range deliveries {
		d.Pending, d.Failed, d.Due, d.Reason, d.Detail = true, false, terms.Due, "", ""
	}
}

func eventsOf(deliveries []*Delivery) []domain.Position {
	return store.Column(deliveries, func(d *Delivery) domain.Position { return d.Event })
}
