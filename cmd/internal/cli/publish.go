package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hooklog/hooklog/domain"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

type publishCommand struct {
	Type           string `arg:"" optional:"" help:"The event's type, such as invoice.paid."`
	Data           string `arg:"" optional:"" help:"A JSON object, @FILE, or - for standard input."`
	Example        bool   `help:"Take the data from the catalog's example."`
	IdempotencyKey string `placeholder:"KEY" help:"A repeat with this key publishes nothing new."`
	Version        string `help:"The payload's version."`
	RequestID      string `placeholder:"ID" help:"Your request that caused the event."`
	ResourceURL    string `placeholder:"URL" help:"A link to the full resource."`

	File      string `short:"f" group:"Many events" placeholder:"FILE" help:"A JSON Lines file, or - for standard input."`
	KeepGoing bool   `group:"Many events" help:"Skip bad lines instead of stopping at the first."`
	Label     string `group:"Many events" placeholder:"TEXT" help:"A line is a repeat only under the same label, so a new one publishes the file anew."`

	connection `group:"Connection"`
}

func (publishCommand) Help() string {
	return `Each line of a file is an object with type and data, and optionally version, request_id, resource_url,
idempotency_key and org. For 24 hours, running a file again publishes only the lines that did not get in.

Examples:

  hooklog publish invoice.paid '{"id":"in_1"}'
  hooklog publish invoice.paid @invoice.json --idempotency-key in_1-paid
  hooklog publish invoice.paid --example
  hooklog publish --file events.jsonl`
}

// Validate is called by kong.
func (c *publishCommand) Validate() error {
	switch {
	case c.Type == "" && c.File == "" && isTerminal(os.Stdin):
		return errors.New("give a type and its data, or --file")
	case c.Type == "" && (c.Example || c.IdempotencyKey+c.Version+c.RequestID+c.ResourceURL != ""):
		return errors.New("--example, --idempotency-key, --version, --request-id and --resource-url are for one event: give its type")
	case c.Type != "" && (c.KeepGoing || c.File+c.Label != ""):
		return errors.New("--file, --keep-going and --label are for lines that name their own type: leave out the type")
	case c.Type != "" && c.Example == (c.Data != ""):
		return errors.New("after the type, give either its data or --example; for a file of events, give --file")
	default:
		return nil
	}
}

func (c *publishCommand) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	if c.Type == "" {
		return c.publishFile(ctx, client, cmp.Or(c.File, "-"))
	}
	data, err := c.data(ctx, client)
	if err != nil {
		return err
	}
	event, err := client.Publish(ctx, hooklog.Draft{
		Type: c.Type, Data: data, IdempotencyKey: c.IdempotencyKey, Version: c.Version, RequestID: c.RequestID, ResourceURL: c.ResourceURL,
	})
	if err != nil {
		return err
	}
	return c.printObject(event.Raw)
}

func (c *publishCommand) data(ctx context.Context, client *hooklog.Client) (data json.RawMessage, err error) {
	if c.Example {
		return c.example(ctx, client)
	}
	text := c.Data
	if path, named := strings.CutPrefix(text, "@"); named || text == "-" {
		if text, err = readText(path); err != nil {
			return nil, err
		}
	}
	return domain.CompactObject("data", []byte(text))
}

func (c *publishCommand) example(ctx context.Context, client *hooklog.Client) (json.RawMessage, error) {
	var entry struct {
		Versions []struct { // the current one first
			Version string
			Example json.RawMessage
		}
	}
	if err := client.Do(ctx, get(id(c.Type).in(eventTypesPath)), &entry); err != nil {
		return nil, fmt.Errorf("read the catalog: %w", err)
	}
	for _, version := range entry.Versions {
		if c.Version == "" || c.Version == version.Version {
			return version.Example, nil
		}
	}
	return nil, fmt.Errorf("the catalog has no version %q of this type", c.Version)
}
