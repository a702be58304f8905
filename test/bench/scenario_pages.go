package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var pages = scenario{
	name:    "pages",
	about:   "milliseconds to serve each page of the dashboard, with 5 million events stored",
	senders: hooklogOnly,
	length:  5 * time.Second, // left to the sender to record its last attempts
	measure: measurePages,
}

// The pages that are timed both for one org and for all.
var listPages = []string{
	"overview", "overview?range=15m", "overview?range=1h", "overview?range=24h", "overview?range=7d",
	"endpoints", "events", "events?types=rare.*", "events?types=none",
	"deliveries", "deliveries?status=succeeded", "deliveries?status=pending", "deliveries?status=failed", "deliveries?types=rare.*",
	"search?q=in_1", "search?q=nothing", "replays", "catalog", "audit", "reference", "orgs", "keys",
}

func measurePages(ctx context.Context, t trial) ([]figure, error) {
	operator, paths, err := fillForPages(ctx, t)
	if err != nil {
		return nil, err
	}
	figures := []figure{{name: "ms, the slowest page"}}
	for _, view := range []struct {
		label, base string
		paths       []string
	}{
		{"one org", "@" + operator.Org + "/test/", slices.Concat(listPages, paths)},
		{"all orgs", "all/test/", listPages},
		{"the quiet mode", "all/live/", listPages},
	} {
		for _, path := range view.paths {
			times := make([]float64, 5)
			for i := range times {
				start := time.Now()
				if _, err := operator.Do(ctx, http.MethodGet, "/dashboard/"+view.base+path, ""); err != nil {
					return nil, err
				}
				times[i] = time.Since(start).Seconds() * 1000
			}
			median := rig.Quantile(times, 0.5)
			figures = append(figures, figure{name: fmt.Sprintf("ms, %s: %s", view.label, anyID.ReplaceAllString(path, "…")), value: median})
			figures[0].value = max(figures[0].value, median)
		}
	}
	return figures, nil
}

var anyID = regexp.MustCompile(`[a-z]+_[0-9a-z]{26}`)

// fillForPages stores the events, half of them in one org, and returns the pages of that org's objects.
func fillForPages(ctx context.Context, t trial) (operator *rig.Operator, paths []string, err error) {
	orgs, err := t.CreateOrgs(ctx, 100, 1)
	if err != nil {
		return nil, nil, err
	}
	if operator, err = t.SignIn(ctx, orgs[0]); err != nil {
		return nil, nil, err
	}
	step := func(do func() error) {
		if err == nil {
			err = do()
		}
	}
	call := func(method, path, body string) (firstID string) {
		step(func() error {
			answer, err := operator.Do(ctx, method, "/v1/"+path, body)
			firstID = string(anyID.Find(answer))
			return err
		})
		return firstID
	}

	// The oldest events are of a rare type, and become a backlog and dead letters. Their endpoints never send.
	busy := call(http.MethodGet, "webhook_endpoints", "")
	const idle = `{"url":"http://127.0.0.1:1","status":"paused","ordered":true,"enabled_events":["rare.*"]}`
	paused, disabled := call(http.MethodPost, "webhook_endpoints", idle), call(http.MethodPost, "webhook_endpoints", idle)
	step(func() error { return t.Fill(ctx, orgs[:1], "rare.thing", t.scaled(100_000)) })
	call(http.MethodPatch, "webhook_endpoints/"+disabled, `{"status":"disabled"}`)
	step(func() error { return t.Fill(ctx, orgs[:1], "invoice.paid", t.scaled(2_400_000)) })
	step(func() error { return t.Fill(ctx, orgs[1:], "invoice.paid", t.scaled(2_500_000)) })
	step(func() error { return rig.Sleep(ctx, t.length) })

	// All that took minutes. Spread over a week it would fill every bucket that the charts read, so those are added.
	step(func() error {
		_, err := t.DB.Exec(ctx, `
			INSERT INTO hooklog.traffic (org, mode, bucket, event_day, succeeded, failed, latency)
			SELECT org, mode, bucket - n * 15000000::bigint, event_day, succeeded, failed, latency
			FROM generate_series(1, 7 * 5760) AS n,
			     (SELECT DISTINCT ON (org) * FROM hooklog.traffic ORDER BY org, bucket) AS first
			ORDER BY n DESC`)
		return err
	})
	step(func() error { return t.Tidy(ctx) })
	paths = []string{
		"endpoints/new", "endpoints/" + busy, "endpoints/" + paused + "?paused", "endpoints/" + disabled + "?disabled", "endpoints/" + busy + "/edit",
		"events/" + call(http.MethodGet, "events?order=asc", ""), "deliveries/" + call(http.MethodGet, "webhook_deliveries", ""),
		"replays/new", "replays/new?endpoint=" + busy, "replays/" + call(http.MethodPost, "replays", `{"since":0,"types":["none"]}`), "catalog/webhook.ping", "settings",
	}
	return operator, paths, err
}
