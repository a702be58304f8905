package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

type tryFilterInput struct{ Body service.TryFilterParams }

func (a *API) controlRoutes() {
	handle(a, route{"POST /v1/filters/try", "tryFilter", "Endpoints", "Try a filter on recent events", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *tryFilterInput) (service.List[service.FilterResult], error) {
			return a.service.TryFilter(ctx, c, in.Body)
		})
	handle(a, route{"DELETE /v1/events/{id}/data", "eraseEvent", "Events", "Erase an event's payload", domain.MayOwn, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Event, error) {
			return a.service.EraseEvent(ctx, c, in.ID)
		})
}
