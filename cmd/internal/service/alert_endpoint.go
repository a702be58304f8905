package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// An org's alert_webhook_url is stored nowhere but in the managed endpoint that
// follows it, so the two cannot drift apart, and credentials in it are encrypted.

func (s *Service) alertEndpoint(org string) *domain.Endpoint {
	for _, endpoint := range s.directory().Endpoints(domain.Scope{Org: org, Mode: domain.Live}) {
		if !endpoint.Deleted && endpoint.ManagedBy == domain.ManagedByAlerts {
			return endpoint
		}
	}
	return nil
}

// checkAlertURL returns an edit with no URL if url is empty.
func (s *Service) checkAlertURL(ctx context.Context, c Caller, url string) (endpointEdit, error) {
	switch {
	case url == "":
		return endpointEdit{}, nil
	case c.Reach.Mode == domain.Test:
		return endpointEdit{}, domain.Refuse(domain.Forbidden, "wrong_mode", domain.ManagedByAlerts,
			"alert_webhook_url is a live endpoint: set it with a live key or the root key")
	default:
		return s.checkEdit(ctx, domain.Live, domain.ManagedByAlerts, UpdateEndpointParams{URL: &url})
	}
}

// followAlertURL creates, changes or deletes the managed endpoint. It lists it if attempts must see a change.
func (s *Service) followAlertURL(tx *projections.Tx, c Caller, org string, edit endpointEdit) (changed []*domain.Endpoint, err error) {
	current := s.alertEndpoint(org)
	switch {
	case c.Reach.Mode == domain.Test, current == nil && edit.URL == nil:
		return nil, nil
	case current == nil:
		endpoint := domain.NewEndpoint(domain.Scope{Org: org, Mode: domain.Live})
		endpoint.ManagedBy, endpoint.Description = domain.ManagedByAlerts, "Alerts about this org's endpoints"
		endpoint.EnabledEvents, endpoint.PayloadFormat = domain.EndpointHealthTypes, domain.FormatData
		_, err = s.addEndpoint(tx, c, endpoint, edit, "")
		return nil, err
	case edit.URL == nil:
		err = deleteEndpoint(tx, c, *current)
	case edit.url == current.URL && !edit.givesCredentials():
		return nil, nil
	default:
		if !domain.SameOrigin(edit.url, current.URL) { // this request has no way to give them again
			edit.Headers, edit.Auth = Set[map[string]string](nil), Set(domain.Auth{})
		}
		edit.Status = domain.Enabled // whatever disabled the old receiver says nothing of the new one
		_, err = s.editEndpoint(tx, c, *current, edit)
	}
	return []*domain.Endpoint{current}, err
}
