package dashboard

import (
	"time"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

func (v *visit) listReplays() error {
	replays, err := v.Service.ListReplays(v.ctx, v.Caller, v.pageParams())
	if err != nil {
		return err
	}
	return v.render("replays", data{"Rows": replays.Data, "Next": next(replays, func(r service.Replay) string { return *r.ID })})
}

// newReplay suggests the last day, or for one endpoint its whole life, which holds all that it missed.
func (v *visit) newReplay() error {
	since := time.Now().UTC().Add(-24 * time.Hour).Truncate(time.Minute)
	if id := v.field("endpoint"); id != "" {
		endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, id)
		if err != nil {
			return err
		}
		since, _ = time.Parse(time.RFC3339, endpoint.CreatedAt) // the service wrote it
	}
	v.Form.Set("since", since.Format(pickerLayout))
	if v.field("only") == "" {
		v.Form.Set("only", domain.OnlyUnacknowledged)
	}
	return v.renderReplayForm(data{})
}

func (v *visit) renderReplayForm(page data) (err error) {
	if page["Endpoints"], err = v.endpointChoices(); err != nil {
		return err
	}
	return v.render("replay_form", page)
}

// startReplay only counts, until the visitor has seen the count and confirms it.
func (v *visit) startReplay() error {
	var replay service.Replay
	rate, err := v.number("rate_limit")
	if err == nil {
		replay, _, err = v.Service.StartReplay(v.ctx, v.Caller, service.ReplayParams{
			Since: service.Time(v.time("since")), Until: service.Time(v.time("until")), Endpoint: v.field("endpoint"),
			Types: v.list("types"), Only: v.field("only"), IncludeEarlier: v.Form.Has("include_earlier"), RateLimit: rate,
			DryRun: !v.Form.Has("start"),
		}, v.field("once"))
	}
	switch {
	case v.keep(err) != nil:
		return err
	case err != nil:
		return v.renderReplayForm(data{})
	case replay.DryRun:
		return v.renderReplayForm(data{"Count": replay})
	default:
		return v.redirect(v.Base() + "/replays/" + *replay.ID)
	}
}

func (v *visit) showReplay() error {
	replay, err := v.Service.GetReplay(v.ctx, v.Caller, v.id())
	if err != nil {
		return err
	}
	return v.render("replay", data{"Replay": replay})
}

func (v *visit) cancelReplay() error {
	_, err := v.Service.CancelReplay(v.ctx, v.Caller, v.id())
	return v.finish(err, "/replays/"+v.id(), "canceled")
}
