package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
)

type eventsCommand struct {
	connection `group:"Connection"`

	List   listEvents  `cmd:"" default:"withargs" help:"List events, newest first."`
	Show   showEvent   `cmd:"" help:"Show an event."`
	Replay replayEvent `cmd:"" help:"Send an event again, whatever happened before."`
	Erase  eraseEvent  `cmd:"" help:"Erase an event's payload everywhere, for good."`
}

func (eventsCommand) Help() string {
	return `Without a command it lists them: "hooklog events list --help" has the filters.

Examples:

  hooklog events --types 'invoice.*' --since 2h
  hooklog events --resource-id in_123
  hooklog events show evt_…
  hooklog events replay evt_… --endpoint whep_…
  hooklog events erase evt_…`
}

type listEvents struct {
	rangeFlags
	pageFlags
}

func (c *listEvents) Run(ctx context.Context, events *eventsCommand) error {
	return events.list(ctx, eventsPath, c.query(), c.pageFlags, []string{"id", "sequence", "created_at", "type", "data"})
}

type showEvent struct {
	ID id `arg:"" help:"The event."`
}

// Validate keeps a word such as "stream" from naming another route.
func (c *showEvent) Validate() error {
	if c.ID != "" && !strings.HasPrefix(string(c.ID), "evt_") {
		return errors.New("an event's id starts with evt_")
	}
	return nil
}

func (c *showEvent) Run(ctx context.Context, events *eventsCommand) error {
	return events.show(ctx, get(c.ID.in(eventsPath)))
}

type replayEvent struct {
	ID       id `arg:"" help:"The event."`
	Endpoint id `placeholder:"ID" help:"Send it to this endpoint alone."`
}

func (c *replayEvent) Run(ctx context.Context, events *eventsCommand) error {
	body := object{}
	set(body, "endpoint", c.Endpoint)
	answer, err := events.call(ctx, post(c.ID.in(eventsPath)+"/replay", body))
	if err != nil {
		return err
	}
	var deliveries page
	if err := json.Unmarshal(answer, &deliveries); err != nil {
		return err
	}
	if len(deliveries.Data) == 0 {
		return errors.New("no endpoint was owed this event: name one with --endpoint")
	}
	return events.printList(answer, deliveryColumns)
}

type eraseEvent struct {
	ID id `arg:"" help:"The event."`
}

func (c *eraseEvent) Run(ctx context.Context, events *eventsCommand) error {
	return events.show(ctx, remove(c.ID.in(eventsPath)+"/data"))
}
