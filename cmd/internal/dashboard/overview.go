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
	{"15m", "15 minutes", 15 * time.Second, 60, "15:04"},
	{"1h", "hour", time.Minute, 60, "15:04"},
	{"24h", "24 hours", 30 * time.Minute, 48, "15:04"},
	{"7d", "7 days", 3 * time.Hour, 56, "Jan 2"},
}

const usualSpan = 2 // of spans

// chosenSpan is the one asked for. Without one it is the day, or a shorter
// span that holds all of the day's attempts, where a newcomer can tell them apart.
func (v *visit) chosenSpan() (span, service.Traffic, error) {
	read := func(s span) (service.Traffic, error) { return v.Service.Traffic(v.ctx, v.Caller, s.step, s.steps) }
	if asked := slices.IndexFunc(spans, func(s span) bool { return s.Name == v.field("range") }); asked >= 0 {
		traffic, err := read(spans[asked])
		return spans[asked], traffic, err
	}
	day, err := read(spans[usualSpan])
	if err != nil || day.Total.Attempts() == 0 {
		return spans[usualSpan], day, err
	}
	for _, shorter := range spans[:usualSpan] {
		if traffic, err := read(shorter); err != nil || traffic.Total.Attempts() >= day.Total.Attempts() {
			return shorter, traffic, err
		}
	}
	return spans[usualSpan], day, nil
}

func (v *visit) overview() error {
	chosen, traffic, err := v.chosenSpan()
	if err != nil {
		return err
	}
	condition, err := v.Service.Condition(v.ctx, v.Caller)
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
		"Total": traffic.Total, "Condition": condition, "Spans": spans, "Span": chosen, "Recent": recent.Data, "HasEndpoints": len(endpoints.Data) > 0,
		"Attempts": attemptsChart(traffic.Periods, chosen), "Latency": latencyChart(traffic.Periods, chosen),
	})
}
