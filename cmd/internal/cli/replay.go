package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

type replayCommand struct {
	connection `group:"Connection"`

	Start  startReplay  `cmd:"" default:"withargs" help:"Start a replay, and follow it to its end."`
	List   listReplays  `cmd:"" help:"List replays."`
	Show   showReplay   `cmd:"" help:"Show a replay."`
	Cancel cancelReplay `cmd:"" help:"Cancel a replay."`
}

func (replayCommand) Help() string {
	return `Without a command it starts one: "hooklog replay start --help" has the flags.

Examples:

  hooklog replay --since 2h --dry-run
  hooklog replay --since 2027-01-02 --endpoint whep_… --rate-limit 50
  hooklog replay show rpl_… --wait
  hooklog replay cancel rpl_…`
}

type startReplay struct {
	Since          moment   `required:"" placeholder:"TIME" help:"From this time: 2h, 7d, a date or RFC 3339."`
	Until          moment   `placeholder:"TIME" help:"Before this time. The default is now."`
	Endpoint       id       `placeholder:"ID" help:"To this endpoint alone."`
	Types          patterns `aliases:"events,type" placeholder:"TYPE,…" help:"Types or families, such as invoice.*."`
	Only           string   `enum:"unacknowledged,failed,all" default:"unacknowledged" help:"unacknowledged, failed or all."`
	IncludeEarlier bool     `help:"Also send events from before an endpoint existed."`
	RateLimit      float64  `placeholder:"N" help:"The most requests a second to each endpoint."`
	DryRun         bool     `help:"Count, and send nothing."`
	NoWait         bool     `help:"Return once it has started."`
}

func (c *startReplay) Run(ctx context.Context, replays *replayCommand) error {
	body := object{"since": c.Since.String(), "only": c.Only, "include_earlier": c.IncludeEarlier, "dry_run": c.DryRun}
	set(body, "until", c.Until.String())
	set(body, "endpoint", c.Endpoint)
	set(body, "rate_limit", c.RateLimit)
	c.Types.setIn(body, "types")
	if c.DryRun || c.NoWait {
		return replays.show(ctx, postOnce(replaysPath, body))
	}
	answer, err := replays.call(ctx, postOnce(replaysPath, body))
	if err != nil {
		return err
	}
	var started struct{ ID id }
	if err := json.Unmarshal(answer, &started); err != nil {
		return err
	}
	note("Started %s. It goes on if this command is stopped.", started.ID)
	return replays.follow(ctx, started.ID)
}

const (
	replayPoll = 300 * time.Millisecond
	// longPatience lets long work outlast a restart of the server.
	longPatience = time.Minute
)

// follow shows a replay's progress, and fails unless all of it was acknowledged.
func (c *replayCommand) follow(ctx context.Context, replayID id) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	var answer json.RawMessage
	var replay struct {
		Status                   string
		Total, Succeeded, Failed int
	}
	progress := newProgress()
	for {
		if err := client.Do(ctx, get(replayID.in(replaysPath)), &answer); err != nil {
			progress.clear()
			return fmt.Errorf("stopped following %s: %w", replayID, err)
		}
		if err := json.Unmarshal(answer, &replay); err != nil {
			return err
		}
		if replay.Status != "running" {
			break
		}
		client.RetryFor = longPatience
		progress.update("%d of %d succeeded, %d failed", replay.Succeeded, replay.Total, replay.Failed)
		time.Sleep(replayPoll)
	}
	progress.clear()

	switch err := c.printObject(answer); {
	case err != nil:
		return err
	case replay.Status == "canceled":
		return errors.New("the replay was canceled")
	case replay.Failed > 0:
		return fmt.Errorf("%d of %d deliveries failed: see `hooklog deliveries --status failed`", replay.Failed, replay.Total)
	default:
		return nil
	}
}

type listReplays struct{ pageFlags }

func (c *listReplays) Run(ctx context.Context, replays *replayCommand) error {
	return replays.list(ctx, replaysPath, nil, c.pageFlags, []string{"id", "status", "since", "endpoint", "total", "succeeded", "failed"})
}

type showReplay struct {
	ID   id   `arg:"" help:"The replay."`
	Wait bool `help:"Follow it to its end."`
}

func (c *showReplay) Run(ctx context.Context, replays *replayCommand) error {
	if c.Wait {
		return replays.follow(ctx, c.ID)
	}
	return replays.show(ctx, get(c.ID.in(replaysPath)))
}

type cancelReplay struct {
	ID id `arg:"" help:"The replay."`
}

func (c *cancelReplay) Run(ctx context.Context, replays *replayCommand) error {
	return replays.show(ctx, post(c.ID.in(replaysPath)+"/cancel", object{}))
}
