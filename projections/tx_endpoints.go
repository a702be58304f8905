package projections

import (
	"github.com/hooklog/hooklog/domain"
)

// SaveEndpoint puts a changed endpoint, with all that follows from how it
// differs: the fate of its backlog, Hooklog's own events, and the email to its admins.
// The API and the dispatcher both come through here; incident is what the latter saw.
func (tx *Tx) SaveEndpoint(endpoint *domain.Endpoint, audit domain.Audit, incident domain.Incident) error {
	before := tx.Directory.Endpoint(endpoint.Number)
	if before == nil {
		tx.Put(endpoint, audit)
		return nil
	}
	report := endpoint.Follow(before, tx.Next())
	if endpoint.SweepAsked != before.SweepAsked {
		// Most backlogs fit in the first page, and are then settled when the change returns.
		if _, err := tx.sweepPage(endpoint, 0); err != nil {
			return err
		}
	}
	tx.Put(endpoint, audit)
	if report == "" {
		return nil
	}
	if report == domain.EndpointDisabledType && endpoint.DisabledReason != domain.DisabledManually {
		tx.Notify(endpoint, incident)
	}
	data := domain.NewEndpointReport(report, endpoint, incident)
	err := tx.raise(endpoint.Scope, report, endpoint.Number, data)
	if err != nil || endpoint.Org == domain.OperatorOrg {
		return err
	}
	return tx.raise(domain.Scope{Org: domain.OperatorOrg, Mode: endpoint.Mode}, report, endpoint.Number, data)
}

// Notify owes the org's admins an email about a failing or disabled endpoint. Each
// gets a notice of their own, so that a bad address neither holds up nor repeats the others'.
func (tx *Tx) Notify(endpoint *domain.Endpoint, incident domain.Incident) {
	for _, admin := range Find[*domain.Org](tx.Directory, endpoint.Org).Admins(endpoint.Mode) {
		tx.Put(&domain.Notice{
			Meta: domain.Meta{ID: domain.NewID(domain.NoticePrefix), Scope: endpoint.Scope},
			To:   admin, Endpoint: endpoint.ID, URL: endpoint.URL, Disabled: endpoint.DisabledReason, Incident: incident,
		}, Bookkeeping)
	}
}
