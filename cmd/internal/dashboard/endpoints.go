package dashboard

import (
	"cmp"
	"net/url"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (v *visit) listEndpoints() error {
	endpoints, err := v.Service.ListEndpoints(v.ctx, v.Caller, v.pageParams())
	if err != nil {
		return err
	}
	return v.render("endpoints", data{"List": endpoints, "Next": next(endpoints, func(e service.Endpoint) string { return e.ID })})
}

// next is the cursor of the page after a list, or empty if there is none.
func next[T any](list service.List[T], id func(T) string) string {
	if !list.HasMore || len(list.Data) == 0 {
		return ""
	}
	return id(list.Data[len(list.Data)-1])
}

func (v *visit) showEndpoint() error {
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.renderEndpoint(endpoint, data{})
}

// renderEndpoint shows an endpoint, with its secret if it has just been given one.
func (v *visit) renderEndpoint(endpoint service.Endpoint, page data) (err error) {
	deliveries := func(status string, limit int) []service.Delivery {
		list, listErr := v.Service.ListDeliveries(v.ctx, v.Caller,
			service.DeliveryQuery{Endpoint: endpoint.ID, Status: status, PageParams: service.PageParams{Limit: limit}})
		err = cmp.Or(err, listErr)
		return list.Data
	}
	page["Endpoint"], page["Recent"], page["Dead"] = endpoint, deliveries("", 10), deliveries(domain.Failed, 5)
	if err != nil {
		return err
	}
	if page["Holder"], err = v.holder(endpoint); err != nil {
		return err
	}
	if page["Condition"], err = v.Service.EndpointCondition(v.ctx, v.Caller, endpoint.ID); err != nil {
		return err
	}
	if page["Types"], err = v.catalog(); err != nil {
		return err
	}
	return v.render("endpoint", page)
}

// holder is the delivery that the rest of an ordered endpoint's wait for, or nil.
func (v *visit) holder(endpoint service.Endpoint) (*service.Delivery, error) {
	if !endpoint.Ordered {
		return nil, nil
	}
	oldest, err := v.Service.ListDeliveries(v.ctx, v.Caller,
		service.DeliveryQuery{Endpoint: endpoint.ID, Status: domain.Pending, PageParams: service.PageParams{Limit: 1, Order: "asc"}})
	if err != nil || len(oldest.Data) == 0 {
		return nil, err
	}
	return &oldest.Data[0], nil
}

func (v *visit) setEndpointStatus() error {
	status := v.field("status")
	settings := service.EndpointSettings{Status: domain.EndpointStatus(status)}
	endpoint, err := v.Service.UpdateEndpoint(v.ctx, v.Caller, v.id(), service.UpdateEndpointParams{EndpointSettings: settings})
	if err == nil && v.field("then") == "replay" {
		return v.redirect(v.Base() + "/replays/new?" + url.Values{"endpoint": {endpoint.ID}, "done": {status}}.Encode())
	}
	return v.finish(err, "/endpoints/"+endpoint.ID, status)
}

func (v *visit) testEndpoint() error {
	attempt, err := v.Service.TestEndpoint(v.ctx, v.Caller, v.id(), service.TestParams{Type: v.field("type")})
	if err != nil {
		return err
	}
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.renderEndpoint(endpoint, data{"Test": attempt})
}

func (v *visit) rollSecret() error {
	hours, err := v.number("overlap_hours")
	if err != nil {
		return err
	}
	endpoint, _, err := v.Service.RollSecret(v.ctx, v.Caller, v.id(), service.RollParams{OverlapHours: &hours}, v.field("once"))
	if err != nil {
		return err
	}
	return v.renderEndpoint(endpoint, data{})
}

func (v *visit) deleteEndpoint() error {
	_, err := v.Service.DeleteEndpoint(v.ctx, v.Caller, v.id())
	return v.finish(err, "/endpoints", "deleted")
}
