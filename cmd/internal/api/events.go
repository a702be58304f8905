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
			list, err := a.service.ListEvents(ctx, c, *in)
			if err == nil {
				err = a.holdAnswer(ctx, c, list.Data...)
			}
			return list, err
		})
	handle(a, route{"GET /v1/events/{id}", "getEvent", "Events", "Fetch an event", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Event, error) {
			event, err := a.service.GetEvent(ctx, c, in.ID)
			if err == nil {
				err = a.holdAnswer(ctx, c, event)
			}
			return event, err
		})
	handle(a, route{"POST /v1/events/{id}/replay", "replayEvent", "Events", "Send an event again", domain.MayManage, http.StatusAccepted},
		func(ctx context.Context, c service.Caller, in *onID[service.ReplayEventParams]) (service.List[service.Delivery], error) {
			return a.service.ReplayEvent(ctx, c, in.ID, in.Body)
		})
}

// holdAnswer counts events against the caller's share until the request ends,
// since a client that stops reading keeps them in memory.
func (a *API) holdAnswer(ctx context.Context, c service.Caller, events ...service.Event) error {
	var bytes int64
	for _, event := range events {
		bytes += int64(len(event))
	}
	held, err := a.answering.reserve(ctx, c.Reach.Org, bytes)
	context.AfterFunc(ctx, held.release)
	return err
}
