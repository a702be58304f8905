package service

import (
	"context"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// TestParams choose what a test event holds.
type TestParams struct {
	Type string `json:"type,omitempty" example:"invoice.paid" doc:"Sends the catalog's example of this type. Without one, webhook.ping."`
}

// TestAttempt is a test event's one attempt.
type TestAttempt struct {
	Attempt
	Event     string `json:"event" doc:"The test event's id. It is not stored."`
	EventType string `json:"event_type"`
}

// maxTestsPerOrg bounds the sockets that one customer's test events hold on a node.
const maxTestsPerOrg = 32

// TestEndpoint sends one test event, and answers with what the receiver said.
func (s *Service) TestEndpoint(ctx context.Context, c Caller, id string, params TestParams) (view TestAttempt, err error) {
	if err := c.RequireWrite(domain.MayManage); err != nil {
		return view, err
	}
	endpoint, err := get[*domain.Endpoint](ctx, s, c, id)
	if err != nil {
		return view, err
	}
	event, err := s.testEvent(c, endpoint, params.Type)
	if err != nil {
		return view, err
	}
	if err := s.requireDispatcher(ctx); err != nil {
		return view, err
	}
	defer s.countTest(c.Org, -1)
	if s.countTest(c.Org, +1) > maxTestsPerOrg {
		return view, domain.Refuse(domain.Overloaded, "too_many_tests", "", "%d test events are already under way", maxTestsPerOrg)
	}
	attempt, err := s.Sender.SendTest(ctx, endpoint, event)
	if err != nil {
		return view, err
	}

	view = TestAttempt{attemptView(attempt), event.ID, event.Type}
	audit := c.did("tested", map[string]any{"type": event.Type, "status": view.Status, "response_status": view.ResponseStatus})
	return view, s.Ledger.Transact(context.WithoutCancel(ctx), func(tx *projections.Tx) error {
		current := *tx.Directory.Endpoint(endpoint.Number)
		if attempt.Failure != nil || !current.Gathers() || current.URL != endpoint.URL {
			tx.Note(domain.KindEndpoint, id, endpoint.Scope, audit)
			return nil
		}
		current.CircuitOpen, current.Recovered = false, tx.Now // the receiver is back, so its backlog is due
		return tx.SaveEndpoint(&current, audit, domain.Incident{})
	})
}

func (s *Service) testEvent(c Caller, endpoint *domain.Endpoint, eventType string) (*domain.Event, error) {
	if eventType != "" {
		if err := domain.CheckEventType("type", eventType); err != nil {
			return nil, err
		}
	}
	entry := s.catalogEntry(eventType)
	// Bare data has no "test" field, so in live mode an example could pass for the real thing.
	if entry == nil || !entry.HasExample() || endpoint.Livemode() && endpoint.PayloadFormat == domain.FormatData {
		entry = domain.Builtin(domain.PingType)
	}
	draft := domain.Draft{
		Scope: endpoint.Scope, ID: domain.NewID(domain.EventPrefix), Type: entry.ID, Version: entry.Current().Version,
		Data: []byte(entry.Current().Example), RequestID: c.RequestID, Test: true,
	}
	return draft.Event(s.Ledger.Store.Now(), 0), nil
}

// requireDispatcher keeps a cluster that is meant to send nothing, such as a restored copy, from sending tests.
func (s *Service) requireDispatcher(ctx context.Context) error {
	if s.Dispatches {
		return nil
	}
	_, dispatchers, err := s.Ledger.Store.CountNodes(ctx)
	if err == nil && dispatchers == 0 {
		return domain.Refuse(domain.Unavailable, "not_dispatching", "", "no node has the dispatch role (HOOKLOG_ROLES), so nothing is sent")
	}
	return err
}

func (s *Service) countTest(org string, change int) int {
	s.testsMu.Lock()
	defer s.testsMu.Unlock()
	if s.tests == nil {
		s.tests = map[string]int{}
	}
	if s.tests[org] += change; s.tests[org] == 0 {
		delete(s.tests, org)
	}
	return s.tests[org]
}
