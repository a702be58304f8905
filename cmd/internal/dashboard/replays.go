package dashboard

import (
	"cmp"
	"context"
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

// newReplay suggests the last day. For one endpoint it suggests and counts its whole life, which holds all that it missed.
func (v *visit) newReplay() error {
	v.Form.Set("only", cmp.Or(v.field("only"), domain.OnlyUnacknowledged))
	if v.field("endpoint") == "" {
		v.Form.Set("since", time.Now().UTC().Add(-24*time.Hour).Truncate(time.Minute).Format(pickerLayout))
		return v.renderReplayForm(nil, data{})
	}
	endpoint, err := v.Service.GetEndpoint(v.ctx, v.Caller, v.field("endpoint"))
	if err != nil {
		return err
	}
	created, _ := time.Parse(time.RFC3339, endpoint.CreatedAt) // the service wrote it
	v.Form.Set("since", created.Format(pickerLayout))
	return v.countReplay()
}

func (v *visit) renderReplayForm(refusal error, page data) (err error) {
	if err := v.keep(refusal); err != nil {
		return err
	}
	if page["Endpoints"], err = v.endpointChoices(); err != nil {
		return err
	}
	return v.render("replay_form", page)
}

// startReplay only counts, until the visitor confirms.
func (v *visit) startReplay() error {
	if !v.Form.Has("start") {
		return v.countReplay()
	}
	replay, err := v.submitReplay(v.ctx, false)
	if err != nil {
		return v.renderReplayForm(err, data{})
	}
	return v.redirect(v.Base() + "/replays/" + *replay.ID)
}

// countPatience is how long a page waits for a count, which reads every event in
// the range. After that it is served without one, and asks again with "wait".
const countPatience = 100 * time.Millisecond

func (v *visit) countReplay() error {
	ctx := v.ctx
	if !v.Form.Has("wait") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, countPatience)
		defer cancel()
	}
	switch count, err := v.submitReplay(ctx, true); {
	case err == nil:
		return v.renderReplayForm(nil, data{"Count": count})
	case ctx.Err() != nil:
		return v.renderReplayForm(nil, data{"Counting": true})
	default:
		return v.renderReplayForm(err, data{})
	}
}

func (v *visit) submitReplay(ctx context.Context, dryRun bool) (replay service.Replay, err error) {
	rate, err := v.number("rate_limit")
	if err != nil {
		return replay, err
	}
	replay, _, err = v.Service.StartReplay(ctx, v.Caller, service.ReplayParams{
		Since: service.Time(v.time("since")), Until: service.Time(v.time("until")), Endpoint: v.field("endpoint"),
		Types: v.list("types"), Only: v.field("only"), IncludeEarlier: v.Form.Has("include_earlier"), RateLimit: rate, DryRun: dryRun,
	}, v.field("once"))
	return replay, err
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
