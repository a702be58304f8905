package api

import (
	"context"
	"net/http"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (a *API) deliveryRoutes() {
	handle(a, route{"GET /v1/webhook_deliveries", "listDeliveries", "Deliveries", "List deliveries", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.DeliveryQuery) (service.List[service.Delivery], error) {
			return a.service.ListDeliveries(ctx, c, *in)
		})
	handle(a, route{"GET /v1/webhook_deliveries/{id}", "getDelivery", "Deliveries", "Fetch a delivery with every attempt", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Delivery, error) {
			return a.service.GetDelivery(ctx, c, in.ID)
		})
	handle(a, route{"POST /v1/webhook_deliveries/{id}/redeliver", "redeliver", "Deliveries", "Make a failed delivery pending again", domain.MayManage, http.StatusAccepted},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Delivery, error) {
			return a.service.Redeliver(ctx, c, in.ID)
		})
	handle(a, route{"POST /v1/webhook_deliveries/{id}/skip", "skipDelivery", "Deliveries", "Fail a pending delivery", domain.MayManage, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *ByID) (service.Delivery, error) {
			return a.service.Skip(ctx, c, in.ID)
		})
}
