package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/store"
)

// Traffic is the attempts of one mode of an org, or of all orgs, over some time.
type Traffic struct {
	Periods []projections.Period
	Total   domain.Traffic
}

// Condition is what needs attention among some endpoints.
type Condition struct {
	projections.Unsettled
	Troubles     []Trouble // the first few
	MoreTroubles int
}

// Trouble is an endpoint that is disabled or failing.
type Trouble struct {
	Endpoint
	LastFailure *Attempt // nil if it is not failing
	Delivery    string   // that LastFailure belongs to
}

const maxTroubles = 5

// Traffic counts the last count steps of time. The caller must name a mode.
func (s *Service) Traffic(ctx context.Context, c Caller, step time.Duration, count int) (traffic Traffic, err error) {
	if err := c.Require(domain.MayRead); err != nil {
		return traffic, err
	}
	traffic.Periods, err = projections.ReadTraffic(ctx, s.reads(), c.Scope, s.historyStart(c), s.Ledger.Store.Now(), step, count)
	for _, period := range traffic.Periods {
		traffic.Total.Add(period.Traffic)
	}
	return traffic, err
}

// Condition covers every endpoint that the caller sees. The caller must name a mode.
func (s *Service) Condition(ctx context.Context, c Caller) (Condition, error) {
	if err := s.beginRead(ctx, c, domain.MayRead); err != nil {
		return Condition{}, err
	}
	endpoints := s.endpointsOf(c.Scope)
	if c.Org == "" {
		endpoints = projections.Select(s.directory(), func(e *domain.Endpoint) bool { return !e.Deleted && c.sees(e) })
	}
	return s.condition(ctx, projections.DeliveryFilter{EventFilter: projections.EventFilter{Scope: c.Scope, From: s.historyStart(c)}}, endpoints)
}

// EndpointCondition is the Condition of one endpoint.
func (s *Service) EndpointCondition(ctx context.Context, c Caller, id string) (Condition, error) {
	endpoint, err := get[*domain.Endpoint](ctx, s, c, id)
	if err != nil {
		return Condition{}, err
	}
	filter := projections.DeliveryFilter{EventFilter: projections.EventFilter{Scope: endpoint.Scope}, Endpoint: endpoint.Number}
	return s.condition(ctx, filter, []*domain.Endpoint{endpoint})
}

func (s *Service) condition(ctx context.Context, filter projections.DeliveryFilter, endpoints []*domain.Endpoint) (condition Condition, err error) {
	if condition.Unsettled, err = s.Ledger.CountUnsettled(ctx, filter); err != nil {
		return condition, err
	}
	lastFailures, err := s.Ledger.ReadFailing(ctx, filter.Scope)
	if err != nil {
		return condition, err
	}
	troubled := slices.DeleteFunc(endpoints, func(e *domain.Endpoint) bool {
		return e.Status == domain.Paused || e.Status == domain.Enabled && lastFailures[e.Number] == 0
	})
	// What Hooklog disabled comes first, then what is failing, and last what someone disabled on purpose.
	rank := map[string]int{"": 1, domain.DisabledManually: 2}
	slices.SortFunc(troubled, func(a, b *domain.Endpoint) int {
		return cmp.Or(rank[a.DisabledReason]-rank[b.DisabledReason], cmp.Compare(b.Updated, a.Updated))
	})
	condition.MoreTroubles = max(len(troubled)-maxTroubles, 0)
	condition.Troubles, err = s.viewTroubles(ctx, troubled[:len(troubled)-condition.MoreTroubles], lastFailures)
	return condition, err
}

func (s *Service) viewTroubles(ctx context.Context, endpoints []*domain.Endpoint, lastFailures map[domain.Position]domain.Position) ([]Trouble, error) {
	if len(endpoints) == 0 {
		return nil, nil
	}
	views, err := s.viewEndpoints(ctx, false, endpoints...)
	if err != nil {
		return nil, err
	}
	attempts, err := projections.ReadAttemptsAt(ctx, s.reads(), store.Column(endpoints, func(e *domain.Endpoint) domain.Position { return lastFailures[e.Number] }))
	troubles := store.Column(views.Data, func(view Endpoint) Trouble { return Trouble{Endpoint: view} })
	for _, attempt := range attempts {
		trouble := &troubles[slices.IndexFunc(endpoints, func(e *domain.Endpoint) bool { return e.Number == attempt.Endpoint })]
		attempt.ResponseBody = nil // the delivery shows it, unless it has been erased
		trouble.LastFailure, trouble.Delivery = new(attemptView(attempt)), attempt.ID()
	}
	return troubles, err
}

// EndpointURL is where an endpoint that the caller sees points, or last did if it has been deleted.
func (s *Service) EndpointURL(c Caller, id string) string {
	endpoint, err := findEvenDeleted[*domain.Endpoint](s, c, id)
	if err != nil {
		return id
	}
	return endpoint.URL
}
