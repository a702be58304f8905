package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hooklog/hooklog/domain"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

type endpointsCommand struct {
	connection `group:"Connection"`

	List      listEndpoints   `cmd:"" default:"withargs" help:"List endpoints."`
	Show      showEndpoint    `cmd:"" help:"Show an endpoint."`
	Create    createEndpoint  `cmd:"" help:"Create an endpoint, and print its secret."`
	Update    updateEndpoint  `cmd:"" help:"Change the fields that are given."`
	Pause     pauseEndpoint   `cmd:"" help:"Hold deliveries until it is enabled."`
	Enable    enableEndpoint  `cmd:"" aliases:"resume" help:"Resume a paused or disabled endpoint."`
	Disable   disableEndpoint `cmd:"" help:"Fail pending deliveries, and make no new ones."`
	Roll      rollSecret      `cmd:"" help:"Make a new secret, and print it."`
	Test      testEndpoint    `cmd:"" help:"Send a test event. Fails if the receiver does."`
	TryFilter tryFilter       `cmd:"" help:"Show what a filter makes of the newest events."`
	Delete    deleteEndpoint  `cmd:"" help:"Delete an endpoint, and fail its pending deliveries."`
}

func (endpointsCommand) Help() string {
	return `Examples:

  hooklog endpoints create https://example.com/hooks --events 'invoice.*'
  hooklog endpoints update whep_… --rate-limit 10 --header 'X-Team: billing'
  hooklog endpoints test whep_… --type invoice.paid
  hooklog endpoints try-filter 'data.object.amount > 1000'
  hooklog endpoints roll whep_… --overlap 1h
  hooklog endpoints pause whep_…`
}

type listEndpoints struct{ pageFlags }

func (c *listEndpoints) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.list(ctx, endpointsPath, nil, c.pageFlags,
		[]string{"id", "status", "url", "enabled_events", "failing_since", "description"})
}

type oneEndpoint struct {
	ID id `arg:"" help:"The endpoint."`
}

func (e oneEndpoint) path() string { return e.ID.in(endpointsPath) }

func (e oneEndpoint) patch(fields object) hooklog.Request {
	return hooklog.Request{Method: http.MethodPatch, Path: e.path(), Body: fields}
}

type showEndpoint struct{ oneEndpoint }

func (c *showEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.show(ctx, get(c.path()))
}

// secretFlags are for the two commands whose answer holds the secret.
type secretFlags struct {
	PrintSecret bool `help:"Print the secret alone, for scripts."`
}

func (f secretFlags) reveal(ctx context.Context, endpoints *endpointsCommand, request hooklog.Request) error {
	if !f.PrintSecret {
		return endpoints.show(ctx, request)
	}
	answer, err := endpoints.call(ctx, request)
	if err != nil {
		return err
	}
	var endpoint struct{ Secret string }
	if err := json.Unmarshal(answer, &endpoint); err != nil {
		return err
	}
	_, err = fmt.Println(jsonText([]byte(endpoint.Secret)))
	return err
}

type createEndpoint struct {
	URL string `arg:"" help:"Where to send events. HTTPS in live mode."`
	endpointFlags
	Secret string `help:"An existing secret to keep using."`
	secretFlags
}

func (c *createEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	fields, err := c.fields()
	if err != nil {
		return err
	}
	fields["url"] = c.URL
	set(fields, "secret", c.Secret)
	return c.reveal(ctx, endpoints, postOnce(endpointsPath, fields))
}

type updateEndpoint struct {
	oneEndpoint
	URL *string `help:"A move to another origin needs headers and auth given again, or cleared."`
	endpointFlags
	ClearHeaders bool `xor:"headers" help:"Remove all custom headers."`
	ClearAuth    bool `help:"Remove OAuth2 and the client certificate."`
}

func (c *updateEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	fields, err := c.fields()
	if err != nil {
		return err
	}
	set(fields, "url", c.URL)
	if c.ClearHeaders {
		fields["headers"] = nil
	}
	if c.ClearAuth && fields["auth"] == nil { // new auth replaces the old anyway
		fields["auth"] = nil
	}
	if len(fields) == 0 {
		return errors.New("nothing to change: `hooklog endpoints update --help` lists the fields")
	}
	return endpoints.show(ctx, c.patch(fields))
}

type pauseEndpoint struct{ oneEndpoint }

func (c *pauseEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.show(ctx, c.patch(object{"status": domain.Paused}))
}

type enableEndpoint struct{ oneEndpoint }

func (c *enableEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.show(ctx, c.patch(object{"status": domain.Enabled}))
}

type disableEndpoint struct{ oneEndpoint }

func (c *disableEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.show(ctx, c.patch(object{"status": domain.Disabled}))
}

type rollSecret struct {
	oneEndpoint
	Overlap time.Duration `default:"24h" help:"How long the old secret keeps signing, up to 168h."`
	secretFlags
}

func (c *rollSecret) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return c.reveal(ctx, endpoints, postOnce(c.path()+"/roll_secret", object{"overlap_hours": c.Overlap.Hours()}))
}

type testEndpoint struct {
	oneEndpoint
	Type string `help:"Send the catalog's example of this type, not webhook.ping."`
}

func (c *testEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	body := object{}
	set(body, "type", c.Type)
	answer, err := endpoints.call(ctx, post(c.path()+"/test", body))
	if err != nil {
		return err
	}
	var attempt struct{ Status string }
	if err := errors.Join(json.Unmarshal(answer, &attempt), endpoints.printObject(answer)); err != nil {
		return err
	}
	if attempt.Status != "succeeded" {
		return errors.New("the receiver did not acknowledge the test event")
	}
	return nil
}

type tryFilter struct {
	Filter string   `arg:"" help:"A CEL expression."`
	Events patterns `aliases:"types" placeholder:"TYPE,…" help:"Only events of these types or families."`
	Limit  int      `short:"n" default:"20" help:"How many events, up to 100."`
}

func (c *tryFilter) Run(ctx context.Context, endpoints *endpointsCommand) error {
	body := object{"filter": c.Filter, "limit": c.Limit}
	c.Events.setIn(body, "types")
	answer, err := endpoints.call(ctx, post("/v1/filters/try", body))
	if err != nil {
		return err
	}
	return endpoints.printList(answer, []string{"event", "event_type", "created_at", "matched", "error"})
}

type deleteEndpoint struct{ oneEndpoint }

func (c *deleteEndpoint) Run(ctx context.Context, endpoints *endpointsCommand) error {
	return endpoints.show(ctx, remove(c.path()))
}
