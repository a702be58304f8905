package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (a *API) eventRoutes() {
	handle(a, route{"GET /v1/events", "listEvents", "Events", "List events", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.EventQuery) (service.List[service.Event], error) {
			return a.service.ListEvents(ctx, c, *in)
		})
	handle(a, route{"GET /v1/events/{id}", "getEvent", "Events", "Fetch an event", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Event, error) {
			return a.service.GetEvent(ctx, c, in.ID)
		})
	handle(a, route{"POST /v1/events/{id}/replay", "replayEvent", "Events", "Send an event again", domain.MayManage, http.StatusAccepted},
		func(ctx context.Context, c service.Caller, in *onID[service.ReplayEventParams]) (service.List[service.Delivery], error) {
			return a.service.ReplayEvent(ctx, c, in.ID, in.Body)
		})
}
