package cli

import "context"

var (
	deliveryColumns = []string{"id", "event", "event_type", "endpoint", "status", "attempt_count", "last_response_status", "failure_reason"}
	attemptColumns  = []string{"number", "at", "trigger", "status", "response_status", "duration_ms", "error", "response_body"}
)

type deliveriesCommand struct {
	connection `group:"Connection"`

	List      listDeliveries `cmd:"" default:"withargs" help:"List deliveries, newest first."`
	Show      showDelivery   `cmd:"" help:"Show a delivery and its attempts."`
	Redeliver redeliver      `cmd:"" help:"Make a failed delivery pending again."`
	Skip      skipDelivery   `cmd:"" help:"Fail a pending delivery, so that an ordered endpoint moves on."`
}

func (deliveriesCommand) Help() string {
	return `Without a command it lists them: "hooklog deliveries list --help" has the filters.

Examples:

  hooklog deliveries --status failed --since 1d
  hooklog deliveries --resource-id in_123
  hooklog deliveries show whdel_…
  hooklog deliveries redeliver whdel_…`
}

type listDeliveries struct {
	Status   *string `enum:"pending,succeeded,failed" placeholder:"STATUS" help:"pending, succeeded or failed."`
	Endpoint id      `placeholder:"ID" help:"Only those to this endpoint."`
	Event    id      `placeholder:"ID" help:"Only those of this event."`
	rangeFlags
	pageFlags
}

func (c *listDeliveries) Run(ctx context.Context, deliveries *deliveriesCommand) error {
	query := c.query()
	if c.Status != nil {
		query.Set("status", *c.Status)
	}
	query.Set("endpoint", string(c.Endpoint))
	query.Set("event", string(c.Event))
	return deliveries.list(ctx, deliveriesPath, query, c.pageFlags, deliveryColumns)
}

type oneDelivery struct {
	ID id `arg:"" help:"The delivery."`
}

type showDelivery struct{ oneDelivery }

func (c *showDelivery) Run(ctx context.Context, deliveries *deliveriesCommand) error {
	return deliveries.show(ctx, get(c.ID.in(deliveriesPath)))
}

type redeliver struct{ oneDelivery }

func (c *redeliver) Run(ctx context.Context, deliveries *deliveriesCommand) error {
	return deliveries.show(ctx, post(c.ID.in(deliveriesPath)+"/redeliver", object{}))
}

type skipDelivery struct{ oneDelivery }

func (c *skipDelivery) Run(ctx context.Context, deliveries *deliveriesCommand) error {
	return deliveries.show(ctx, post(c.ID.in(deliveriesPath)+"/skip", object{}))
}
