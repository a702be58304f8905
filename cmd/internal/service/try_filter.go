package service

import (
	"cmp"
	"context"
	"time"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/filter"
	"github.com/hooklog/hooklog/projections"
)

// TryFilterParams are a filter, and the recent events to try it on.
type TryFilterParams struct {
	Filter string   `json:"filter" example:"data.object.amount > 1000"`
	Types  []string `json:"types,omitempty" example:"[\"invoice.*\"]" doc:"Only events of these types and families."`
	Limit  int      `json:"limit,omitempty" minimum:"1" maximum:"100" doc:"How many of the newest events. The default is 20."`
}

// FilterResult is what a filter makes of one event.
type FilterResult struct {
	Event     string  `json:"event" example:"evt_01h455vb4pex5vsknk084sn02q"`
	EventType string  `json:"event_type" example:"invoice.paid"`
	CreatedAt string  `json:"created_at" format:"date-time"`
	Matched   bool    `json:"matched" doc:"The event would be sent."`
	Error     *string `json:"error" doc:"Why the filter fails on this event, which would fail its delivery."`
}

// tryFilterTime bounds one trial. A costly filter gets through fewer events.
const tryFilterTime = 5 * time.Second

// TryFilter evaluates a filter on the newest events that are not erased, and saves nothing.
func (s *Service) TryFilter(ctx context.Context, c Caller, params TryFilterParams) (list List[FilterResult], err error) {
	if err := cmp.Or(c.RequireWrite(domain.MayManage), validate(params)); err != nil {
		return list, err
	}
	compiled, err := filter.Compile(filter.Clean(params.Filter))
	if err != nil {
		return list, err
	}
	types, err := domain.ParsePatterns("types", params.Types)
	if err != nil {
		return list, err
	}
	if err := s.Ledger.Sync(ctx); err != nil {
		return list, err
	}
	recent := projections.EventFilter{Scope: c.Scope, Types: types, From: s.historyStart(c)}
	events, more, err := s.Ledger.ListEvents(ctx, recent, 0, PageParams{Limit: params.Limit}.page())
	if err != nil {
		return list, err
	}

	ctx, cancel := context.WithTimeout(ctx, tryFilterTime)
	defer cancel()
	var results []FilterResult
	for _, event := range events {
		if event.Erased() {
			continue
		}
		verdict, err := s.Dispatcher.Judge(ctx, compiled, event)
		if err != nil && results == nil {
			return list, domain.Refuse(domain.Overloaded, "filters_busy", "", "this org's costly filters are using all of its share of time")
		} else if err != nil {
			more = true
			break
		}
		results = append(results, FilterResult{event.ID, event.Type, domain.FormatTime(event.CreatedAt), verdict.Kind == "", domain.OrNull(verdict.Detail)})
	}
	return newList(results, more, func(result FilterResult) FilterResult { return result }), nil
}
