package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// ByName is the part of an input that names an event type.
type ByName struct {
	Name string `path:"name" example:"invoice.paid"`
}

type eventTypeInput struct {
	ByName
	Body service.EventTypeParams
}

func (a *API) catalogRoutes() {
	handle(a, route{"GET /v1/event_types", "listEventTypes", "Catalog", "List event types", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.EventType], error) {
			return a.service.ListEventTypes(ctx, c, *in)
		})
	handle(a, route{"GET /v1/event_types/{name}", "getEventType", "Catalog", "Fetch an event type with its changelog", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByName) (service.EventType, error) {
			return a.service.GetEventType(ctx, c, in.Name)
		})
	handle(a, route{"PUT /v1/event_types/{name}", "putEventType", "Catalog", "Add an event type, or a version of one", domain.MayOperate, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *eventTypeInput) (service.EventType, error) {
			return a.service.PutEventType(ctx, c, in.Name, in.Body)
		})
	handle(a, route{"DELETE /v1/event_types/{name}", "deleteEventType", "Catalog", "Remove an event type from the catalog", domain.MayOperate, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByName) (service.Deleted, error) {
			return a.service.DeleteEventType(ctx, c, in.Name)
		})
}
