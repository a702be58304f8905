package dashboard

import (
	"cmp"
	"slices"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// catalog is every event type by name, with Hooklog's own last.
func (v *visit) catalog() (types []service.EventType, err error) {
	for params := (service.PageParams{Limit: domain.MaxPageSize}); ; {
		page, err := v.Service.ListEventTypes(v.ctx, v.Caller, params)
		if err != nil {
			return nil, err
		}
		types = append(types, page.Data...)
		if params.StartingAfter = next(page, func(t service.EventType) string { return t.ID }); params.StartingAfter == "" {
			break
		}
	}
	rank := map[bool]int{true: 1}
	slices.SortFunc(types, func(a, b service.EventType) int {
		return cmp.Or(rank[a.Builtin]-rank[b.Builtin], cmp.Compare(a.Name, b.Name))
	})
	return types, nil
}

func (v *visit) listEventTypes() error {
	types, err := v.catalog()
	if err != nil {
		return err
	}
	own := slices.IndexFunc(types, func(t service.EventType) bool { return t.Builtin })
	return v.render("catalog", data{"Types": types[:own], "Builtin": types[own:]})
}

func (v *visit) showEventType() error {
	eventType, err := v.Service.GetEventType(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.render("event_type", data{"Type": eventType})
}
