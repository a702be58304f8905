package dashboard

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hooklog/hooklog/cmd/internal/api"
	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// eventRow is what a list shows of an event.
type eventRow struct {
	ID, Type, Org, ResourceID, CreatedAt string
}

func newEventRow(e *domain.Event) eventRow {
	return eventRow{e.ID, e.Type, e.Org, e.ResourceID, domain.FormatTime(e.CreatedAt)}
}

func (v *visit) rangeParams() service.RangeParams {
	return service.RangeParams{
		Types: strings.Join(v.list("types"), ","), Since: v.time("since"), Until: v.time("until"),
		RequestID: v.field("request_id"), ResourceID: v.field("resource_id"),
	}
}

func (v *visit) listEvents() error {
	params := v.rangeParams()
	events, err := v.Service.ListEventHeaders(v.ctx, v.Caller, service.EventQuery{PageParams: v.pageParams(), RangeParams: params})
	if err := v.keep(err); err != nil {
		return err
	}
	var rows []eventRow
	for _, event := range events.Data {
		rows = append(rows, newEventRow(event))
	}
	return v.render("events", data{
		"Rows": rows, "Next": next(events, func(e *domain.Event) string { return e.ID }), "Filtered": params != service.RangeParams{},
		"Types": params.Types, "CanTail": v.Problem == nil && v.field("after") == "" && params == service.RangeParams{Types: params.Types, Since: params.Since},
	})
}

// tailEvents streams rows of the list, for as long as the login lasts.
func (v *visit) tailEvents() error {
	stream, err := v.Service.Stream(v.ctx, v.Caller,
		service.StreamParams{Types: v.field("types"), StartingAfter: v.field("after"), LastEventID: v.r.Header.Get("Last-Event-ID")})
	if err != nil {
		return err
	}
	defer stream.Close()
	ctx, cancel := context.WithDeadline(v.ctx, v.login.Expires)
	defer cancel()
	oneLine, checked := strings.NewReplacer("\r", " ", "\n", " "), time.Now()
	api.WriteStream(v.stopping, v.w, v.r.WithContext(ctx), stream, func(w io.Writer, event *domain.Event) error {
		if time.Since(checked) > time.Second { // the visitor may have signed out, or the org's id have passed to another customer
			checked = time.Now()
			if _, err := v.Service.Resume(ctx, v.login.Token); err != nil {
				return err
			}
		}
		var row strings.Builder
		if err := pages()["events"].ExecuteTemplate(&row, "event row", view{v, newEventRow(event)}); err != nil {
			return err
		}
		_, err := fmt.Fprintf(w, "id: %s\ndata: %s\n\n", event.ID, oneLine.Replace(row.String()))
		return err
	})
	return nil
}

func (v *visit) showEvent() error {
	event, err := v.Service.GetEvent(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	envelope, err := event.Envelope()
	if err != nil {
		return err
	}
	deliveries, err := v.Service.ListDeliveries(v.ctx, v.Caller, service.DeliveryQuery{Event: envelope.ID, PageParams: service.PageParams{Limit: pageSize}})
	if err != nil {
		return err
	}
	return v.render("event", data{"Event": envelope, "Body": []byte(event), "Cut": len(event) > maxShownBytes, "Deliveries": deliveries})
}

func (v *visit) rawEvent() error {
	event, err := v.Service.GetEvent(v.ctx, v.Caller, v.id())
	if err == nil {
		v.w.Header().Set("Content-Type", "application/json")
		_, _ = v.w.Write(event)
	}
	return err
}

func (v *visit) resendEvent() error {
	deliveries, err := v.Service.ReplayEvent(v.ctx, v.Caller, v.id(), service.ReplayEventParams{})
	if len(deliveries.Data) == 0 {
		return v.finish(err, "/events/"+v.id(), "unsent")
	}
	return v.finish(err, "/events/"+v.id(), "resent")
}

func (v *visit) eraseEvent() error {
	_, err := v.Service.EraseEvent(v.ctx, v.Caller, v.id())
	return v.finish(err, "/events/"+v.id(), "erased")
}
