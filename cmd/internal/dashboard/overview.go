package dashboard

import (
	"slices"
	"time"

	"github.com/hooklog/hooklog/cmd/internal/service"
)

// span is a stretch of time that the overview can chart.
type span struct {
	Name, Label string
	step        time.Duration
	steps       int
	layout      string // of the time axis
}

var spans = []span{
	{"1h", "hour", time.Minute, 60, "15:04"},
	{"24h", "24 hours", 30 * time.Minute, 48, "15:04"},
	{"7d", "7 days", 3 * time.Hour, 56, "Jan 2"},
}

// chosenSpan is the one asked for. Without one, an org that is just starting gets the hour, where its first attempts can be told apart.
func (v *visit) chosenSpan() (chosen span, overview service.Overview, err error) {
	asked := slices.IndexFunc(spans, func(s span) bool { return s.Name == v.field("range") })
	chosen = spans[1]
	if asked >= 0 {
		chosen = spans[asked]
	}
	if overview, err = v.Service.Overview(v.ctx, v.Caller, chosen.step, chosen.steps); err != nil || asked >= 0 {
		return chosen, overview, err
	}
	lately := overview.Periods[chosen.steps-2].Attempts() + overview.Periods[chosen.steps-1].Attempts()
	if lately > 0 && lately == overview.Total.Attempts() {
		chosen = spans[0]
		overview, err = v.Service.Overview(v.ctx, v.Caller, chosen.step, chosen.steps)
	}
	return chosen, overview, err
}

func (v *visit) overview() error {
	chosen, overview, err := v.chosenSpan()
	if err != nil {
		return err
	}
	endpoints, err := v.Service.ListEndpoints(v.ctx, v.Caller, service.PageParams{Limit: 1})
	if err != nil {
		return err
	}
	recent, err := v.Service.ListDeliveries(v.ctx, v.Caller, service.DeliveryQuery{PageParams: service.PageParams{Limit: 6}})
	if err != nil {
		return err
	}
	return v.render("overview", data{
		"Overview": overview, "Spans": spans, "Span": chosen, "Recent": recent.Data, "HasEndpoints": len(endpoints.Data) > 0,
		"Attempts": attemptsChart(overview.Periods, chosen), "Latency": latencyChart(overview.Periods, chosen),
	})
}
