package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

type rollInput struct {
	ByID
	WithKey
	Body service.RollParams
}

func (a *API) endpointRoutes() {
	handleOnce(a, route{"POST /v1/webhook_endpoints", "createEndpoint", "Endpoints", "Create an endpoint", domain.MayManage, http.StatusCreated},
		func(ctx context.Context, c service.Caller, in *once[service.CreateEndpointParams]) (service.Endpoint, bool, error) {
			return a.service.CreateEndpoint(ctx, c, in.Body, in.IdempotencyKey)
		})
	handle(a, route{"GET /v1/webhook_endpoints", "listEndpoints", "Endpoints", "List endpoints", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.PageParams) (service.List[service.Endpoint], error) {
			return a.service.ListEndpoints(ctx, c, *in)
		})
	handle(a, route{"GET /v1/webhook_endpoints/{id}", "getEndpoint", "Endpoints", "Fetch an endpoint", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Endpoint, error) {
			return a.service.GetEndpoint(ctx, c, in.ID)
		})
	handle(a, route{"PATCH /v1/webhook_endpoints/{id}", "updateEndpoint", "Endpoints", "Change, pause, disable or enable an endpoint", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *onID[service.UpdateEndpointParams]) (service.Endpoint, error) {
			return a.service.UpdateEndpoint(ctx, c, in.ID, in.Body)
		})
	handle(a, route{"DELETE /v1/webhook_endpoints/{id}", "deleteEndpoint", "Endpoints", "Delete an endpoint", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Deleted, error) {
			return a.service.DeleteEndpoint(ctx, c, in.ID)
		})
	handleOnce(a, route{"POST /v1/webhook_endpoints/{id}/roll_secret", "rollSecret", "Endpoints", "Give an endpoint a new secret", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *rollInput) (service.Endpoint, bool, error) {
			return a.service.RollSecret(ctx, c, in.ID, in.Body, in.IdempotencyKey)
		})
	handle(a, route{"POST /v1/webhook_endpoints/{id}/test", "testEndpoint", "Endpoints", "Send a test event", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *onID[service.TestParams]) (service.TestAttempt, error) {
			return a.service.TestEndpoint(ctx, c, in.ID, in.Body)
		})
}
