package service

import (
	"context"
	"slices"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// CreateEndpoint returns the endpoint with its secret. It gets every event published after that.
func (s *Service) CreateEndpoint(ctx context.Context, c Caller, params CreateEndpointParams, idempotencyKey string) (view Endpoint, repeated bool, err error) {
	if err := c.RequireWrite(domain.MayManage); err != nil {
		return view, false, err
	}
	edit, err := s.checkEdit(ctx, c.Mode, "url", UpdateEndpointParams{&params.URL, params.EndpointSettings})
	if err != nil {
		return view, false, err
	}
	key, err := idempotency(c, "change", idempotencyKey, "create endpoint", params)
	if err != nil {
		return view, false, err
	}
	var endpoint *domain.Endpoint
	err = s.transact(ctx, c, func(tx *projections.Tx) (err error) {
		endpoint, repeated, err = projections.Once(tx, key, func() (*domain.Endpoint, error) {
			return s.addEndpoint(tx, c, domain.NewEndpoint(c.Scope), edit, params.Secret)
		})
		return err
	})
	if err == nil {
		view, err = s.viewWithSecret(ctx, endpoint)
	}
	return view, repeated, err
}

func (s *Service) addEndpoint(tx *projections.Tx, c Caller, endpoint *domain.Endpoint, edit endpointEdit, brought string) (*domain.Endpoint, error) {
	if len(s.endpointsOf(endpoint.Scope)) >= domain.MaxEndpointsPerScope {
		return nil, domain.Refuse(domain.Invalid, "too_many_endpoints", "",
			"an org may have %d endpoints in each mode: delete one first", domain.MaxEndpointsPerScope)
	}
	secret, err := domain.NewSecret(brought)
	if err != nil {
		return nil, err
	}
	credentials := &domain.Credentials{Secrets: []domain.Secret{secret}}
	if err := edit.apply(endpoint, credentials); err != nil {
		return nil, err
	}
	return endpoint, s.saveEndpoint(tx, endpoint, credentials, c.did("created", map[string]any{"url": endpoint.URL}))
}

// endpointsOf lists those that are not deleted.
func (s *Service) endpointsOf(scope domain.Scope) []*domain.Endpoint {
	return slices.DeleteFunc(slices.Clone(s.directory().Endpoints(scope)), func(e *domain.Endpoint) bool { return e.Deleted })
}

func (s *Service) saveEndpoint(tx *projections.Tx, endpoint *domain.Endpoint, credentials *domain.Credentials, audit domain.Audit) (err error) {
	credentials.Summarize(endpoint)
	if endpoint.Sealed, err = s.Keyring.Seal(tx.Context(), tx.Append, endpoint, credentials); err != nil {
		return err
	}
	return tx.SaveEndpoint(endpoint, audit, domain.Incident{})
}

// GetEndpoint fetches one endpoint.
func (s *Service) GetEndpoint(ctx context.Context, c Caller, id string) (Endpoint, error) {
	endpoint, err := get[*domain.Endpoint](ctx, s, c, id)
	if err != nil {
		return Endpoint{}, err
	}
	return s.viewEndpoint(ctx, endpoint)
}

// ListEndpoints returns a page of endpoints.
func (s *Service) ListEndpoints(ctx context.Context, c Caller, params PageParams) (List[Endpoint], error) {
	endpoints, more, err := listObjects[*domain.Endpoint](ctx, s, c, domain.MayRead, params)
	if err != nil {
		return List[Endpoint]{}, err
	}
	return s.viewEndpoints(ctx, more, endpoints...)
}

// UpdateEndpoint changes an endpoint. Every attempt that starts after it returns sees the change.
func (s *Service) UpdateEndpoint(ctx context.Context, c Caller, id string, params UpdateEndpointParams) (Endpoint, error) {
	if err := c.RequireWrite(domain.MayManage); err != nil {
		return Endpoint{}, err
	}
	endpoint, err := get[*domain.Endpoint](ctx, s, c, id)
	if err != nil {
		return Endpoint{}, err
	}
	if endpoint.ManagedBy != "" && (params.URL != nil || params.EnabledEvents != nil || params.PayloadFormat != "") {
		return Endpoint{}, errManaged(endpoint)
	}
	edit, err := s.checkEdit(ctx, c.Mode, "url", params)
	if err != nil {
		return Endpoint{}, err
	}
	err = s.transact(ctx, c, func(tx *projections.Tx) (err error) {
		if endpoint, err = find[*domain.Endpoint](s, c, id); err == nil {
			endpoint, err = s.editEndpoint(tx, c, *endpoint, edit)
		}
		return err
	})
	if err != nil {
		return Endpoint{}, err
	}
	s.settle(ctx, endpoint)
	return s.viewEndpoint(ctx, endpoint)
}

func (s *Service) editEndpoint(tx *projections.Tx, c Caller, endpoint domain.Endpoint, edit endpointEdit) (*domain.Endpoint, error) {
	credentials, err := s.Keyring.Open(tx.Context(), tx.Conn, &endpoint)
	if err != nil {
		return nil, err
	}
	if err := edit.apply(&endpoint, credentials); err != nil {
		return nil, err
	}
	details := map[string]any{"fields": edit.given(), "url": endpoint.URL, "status": endpoint.Status}
	return &endpoint, s.saveEndpoint(tx, &endpoint, credentials, c.did("updated", details))
}

func errManaged(endpoint *domain.Endpoint) error {
	return domain.Refuse(domain.Conflict, "managed_endpoint", "",
		"this endpoint follows the org's %s: change or remove that instead", endpoint.ManagedBy)
}

// DeleteEndpoint ends an endpoint, and fails its pending deliveries.
func (s *Service) DeleteEndpoint(ctx context.Context, c Caller, id string) (Deleted, error) {
	var endpoint *domain.Endpoint
	err := s.change(ctx, c, domain.MayManage, func(tx *projections.Tx) (err error) {
		if endpoint, err = find[*domain.Endpoint](s, c, id); err != nil {
			return err
		}
		if endpoint.ManagedBy != "" {
			return errManaged(endpoint)
		}
		return deleteEndpoint(tx, c, *endpoint)
	})
	if err == nil {
		s.settle(ctx, endpoint)
	}
	return deleted(domain.KindEndpoint, id), err
}

func deleteEndpoint(tx *projections.Tx, c Caller, endpoint domain.Endpoint) error {
	endpoint.Deleted, endpoint.Sealed = true, nil
	return tx.SaveEndpoint(&endpoint, c.did("deleted", map[string]any{"url": endpoint.URL}), domain.Incident{})
}
