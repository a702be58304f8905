package dashboard

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/hooklog/hooklog/cmd/internal/api"
	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// finder returns the address of what an id names, or nothing, or an error such as "not found".
type finder func(v *visit, c service.Caller, id string) (string, error)

// finders are all tried, whatever an id's prefix, since a publisher's own ids may look like Hooklog's.
var finders = []finder{
	func(v *visit, c service.Caller, id string) (string, error) {
		event, err := v.Service.GetEvent(v.ctx, c, id)
		if err != nil {
			return "", err
		}
		envelope, err := event.Envelope()
		return v.of(envelope.Org, envelope.Livemode) + "/events/" + envelope.ID, err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		delivery, err := v.Service.GetDelivery(v.ctx, c, id)
		return v.of(delivery.Org, delivery.Livemode) + "/deliveries/" + id, err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		endpoint, err := v.Service.GetEndpoint(v.ctx, c, id)
		return v.of(endpoint.Org, endpoint.Livemode) + "/endpoints/" + id, err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		replay, err := v.Service.GetReplay(v.ctx, c, id)
		return v.of(replay.Org, replay.Livemode) + "/replays/" + id, err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		key, err := v.Service.GetKey(v.ctx, c, id)
		return v.of("", key.Livemode) + "/keys?" + url.Values{"id": {id}}.Encode(), err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		return v.findEvents(c, "resource_id", id, service.RangeParams{ResourceID: id})
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		return v.findEvents(c, "request_id", id, service.RangeParams{RequestID: id})
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		_, err := v.Service.GetOrg(v.ctx, c, id)
		return v.In(id) + "/overview", err
	},
	func(v *visit, c service.Caller, id string) (string, error) {
		_, err := v.Service.GetEventType(v.ctx, c, id)
		return v.Base() + "/catalog/" + id, err
	},
}

// search leads to whatever a pasted id names: here if it can, else wherever the visitor may look.
func (v *visit) search() error {
	id := strings.Trim(v.field("q"), "\"'`,; ") // as it is copied out of JSON or a log
	if id == "" {
		return v.redirect(v.Base() + "/events")
	}
	callers := []service.Caller{v.Caller}
	if !v.Portal {
		callers = append(callers, v.login.Caller)
	}
	for _, caller := range callers {
		for _, find := range finders {
			address, err := find(v, caller, id)
			if err == nil && address != "" {
				return v.redirect(address)
			}
			if problem, _ := api.ProblemOf(err); err != nil && problem.Status >= http.StatusInternalServerError {
				return err
			}
		}
	}
	return v.render("search", data{"ID": id})
}

func (v *visit) findEvents(c service.Caller, field, id string, params service.RangeParams) (string, error) {
	events, err := v.Service.ListEventHeaders(v.ctx, c, service.EventQuery{PageParams: service.PageParams{Limit: 1}, RangeParams: params})
	if err != nil || len(events.Data) == 0 {
		return "", err
	}
	return v.At(c.Org, events.Data[0].Mode) + "/events?" + url.Values{field: {id}}.Encode(), nil
}

func (v *visit) of(org string, livemode bool) string {
	if livemode {
		return v.At(org, domain.Live)
	}
	return v.At(org, domain.Test)
}
