package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// OrgParams are all of an org's settings. One that is left out is cleared.
type OrgParams struct {
	Name            string   `json:"name,omitempty" example:"Acme, Inc."`
	AdminEmails     []string `json:"admin_emails,omitempty" example:"[\"ops@example.com\"]" doc:"Told when an endpoint keeps failing or is disabled. A test-mode key sets them for test mode alone."`
	AlertWebhookURL string   `json:"alert_webhook_url,omitempty" doc:"Gets the bare data of the org's live endpoint-health events. A test-mode key can neither see nor change it."`
}

// Org is one of the operator's customers.
type Org struct {
	ID              string      `json:"id" example:"acme"`
	Object          domain.Kind `json:"object" enum:"org"`
	Name            string      `json:"name"`
	AdminEmails     []string    `json:"admin_emails" nullable:"false"`
	AlertWebhookURL *string     `json:"alert_webhook_url"`
	CreatedAt       string      `json:"created_at" format:"date-time"`
}

func (s *Service) orgView(c Caller, org *domain.Org) Org {
	view := Org{ID: org.ID, Object: domain.KindOrg, Name: org.Name, AdminEmails: org.Admins(c.Reach.Mode), CreatedAt: timeOf(org.Number)}
	if alerts := s.alertEndpoint(org.ID); alerts != nil && c.Reach.Mode != domain.Test {
		view.AlertWebhookURL = &alerts.URL
	}
	return view
}

// historyStart is the first position that the caller may see, or zero for any.
func (s *Service) historyStart(c Caller) domain.Position {
	return s.directory().HistoryStart(c.Reach.Org)
}

// GetOrg fetches one org.
func (s *Service) GetOrg(ctx context.Context, c Caller, id string) (Org, error) {
	c.Scope = c.Reach // the path names the org
	org, err := get[*domain.Org](ctx, s, c, id)
	if err != nil {
		return Org{}, err
	}
	return s.orgView(c, org), nil
}

// ListOrgs returns a page of the orgs that the caller reaches.
func (s *Service) ListOrgs(ctx context.Context, c Caller, params PageParams) (List[Org], error) {
	c.Scope = domain.Scope{Org: c.Reach.Org}
	orgs, more, err := listObjects[*domain.Org](ctx, s, c, domain.MayRead, params)
	return newList(orgs, more, func(org *domain.Org) Org { return s.orgView(c, org) }), err
}

// PutOrg creates an org or replaces its settings.
func (s *Service) PutOrg(ctx context.Context, c Caller, id string, params OrgParams) (Org, error) {
	emails, err := domain.ParseEmails("admin_emails", params.AdminEmails)
	err = cmp.Or(c.Require(domain.MayOwn), domain.CheckOrg("id", id), domain.CheckText("name", params.Name, domain.MaxNameBytes), err)
	if err != nil {
		return Org{}, err
	}
	if c.Reach.Org != "" && c.Reach.Org != id {
		return Org{}, domain.NotFound("org", id)
	}
	alerts, err := s.checkAlertURL(ctx, c, strings.TrimSpace(params.AlertWebhookURL))
	if err != nil {
		return Org{}, err
	}

	var org *domain.Org
	var changed []*domain.Endpoint
	err = s.transact(ctx, c, func(tx *projections.Tx) (err error) {
		action := "updated"
		if org = projections.Find[*domain.Org](tx.Directory, id); org == nil || org.Deleted {
			org, action = domain.NewOrg(id, org), "created"
		}
		org = new(*org)
		org.Name = strings.TrimSpace(params.Name)
		org.SetAdmins(c.Reach.Mode, emails)
		tx.Put(org, c.did(action, map[string]any{"name": org.Name, "admin_emails": emails}))
		changed, err = s.followAlertURL(tx, c, id, alerts)
		return err
	})
	if err != nil {
		return Org{}, err
	}
	s.settle(ctx, changed...)
	return s.orgView(c, org), nil
}

// DeleteOrg revokes an org's keys, stops its deliveries, and destroys the key
// to its secrets. Using its id again starts an org with none of these.
func (s *Service) DeleteOrg(ctx context.Context, c Caller, id string) (Deleted, error) {
	if err := c.Require(domain.MayOperate); err != nil {
		return Deleted{}, err
	}
	c.Scope = c.Reach
	var endpoints []*domain.Endpoint
	err := s.transact(ctx, c, func(tx *projections.Tx) error {
		org, err := find[*domain.Org](s, c, id)
		if err == nil {
			endpoints = tx.DeleteOrg(*org, c.Actor)
		}
		return err
	})
	s.settle(ctx, endpoints...)
	return deleted(domain.KindOrg, id), err
}
