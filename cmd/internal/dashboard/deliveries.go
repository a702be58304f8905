package dashboard

import (
	"slices"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (v *visit) listDeliveries() error {
	query := service.DeliveryQuery{RangeParams: v.rangeParams(), Endpoint: v.field("endpoint"), Event: v.field("event"), Status: v.field("status")}
	filtered := query != service.DeliveryQuery{}
	query.PageParams = v.pageParams()
	deliveries, err := v.Service.ListDeliveries(v.ctx, v.Caller, query)
	if err := v.keep(err); err != nil {
		return err
	}
	endpoints, err := v.endpointChoices()
	if err != nil {
		return err
	}
	return v.render("deliveries", data{
		"Rows": deliveries.Data, "Next": next(deliveries, func(d service.Delivery) string { return d.ID }),
		"Filtered": filtered, "Endpoints": endpoints,
	})
}

// endpointChoices are for a menu, which all orgs together have too many for.
func (v *visit) endpointChoices() ([]service.Endpoint, error) {
	if v.Caller.Org == "" {
		return nil, nil
	}
	endpoints, err := v.Service.ListEndpoints(v.ctx, v.Caller, service.PageParams{Limit: domain.MaxEndpointsPerScope})
	return endpoints.Data, err
}

// maxShownAttempts keeps the page of a delivery quick, however often it was probed and replayed.
const maxShownAttempts = 100

func (v *visit) showDelivery() error {
	delivery, err := v.Service.GetDelivery(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	request, err := v.Service.DeliveryRequest(v.ctx, v.Caller, delivery)
	if err != nil {
		return err
	}
	slices.Reverse(delivery.Attempts)
	delivery.Attempts = delivery.Attempts[:min(len(delivery.Attempts), maxShownAttempts)]
	page := data{"Delivery": delivery, "Request": request, "Cut": len(request.Body) > maxShownBytes, "Curl": curlCommand(delivery, request)}
	if delivery.Status == domain.Pending && !request.Deleted {
		if page["Holder"], err = v.ahead(delivery); err != nil {
			return err
		}
	}
	return v.render("delivery", page)
}

// ahead is the other delivery that a pending one waits for, or nil.
func (v *visit) ahead(delivery service.Delivery) (*service.Delivery, error) {
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, delivery.Endpoint)
	if err != nil {
		return nil, err
	}
	holder, err := v.holder(endpoint)
	if holder == nil || holder.ID == delivery.ID {
		return nil, err
	}
	return holder, nil
}

func (v *visit) resendDelivery() error {
	delivery, err := v.Service.GetDelivery(v.ctx, v.Caller, v.id())
	switch {
	case err != nil:
	case delivery.Status == domain.Failed:
		_, err = v.Service.Redeliver(v.ctx, v.Caller, delivery.ID)
	default:
		_, err = v.Service.ReplayEvent(v.ctx, v.Caller, delivery.Event, service.ReplayEventParams{Endpoint: delivery.Endpoint})
	}
	return v.finish(err, "/deliveries/"+delivery.ID, "resent")
}

func (v *visit) skipDelivery() error {
	delivery, err := v.Service.Skip(v.ctx, v.Caller, v.id())
	if v.field("then") == "endpoint" {
		return v.finish(err, "/endpoints/"+delivery.Endpoint, "skipped")
	}
	return v.finish(err, "/deliveries/"+delivery.ID, "skipped")
}
