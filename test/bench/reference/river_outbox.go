package reference

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
)

// Outbox publishes to the River peer inside a caller's transaction.
type Outbox struct {
	jobs        *river.Client[pgx.Tx]
	inlineBytes int
}

// NewOutbox returns an Outbox for an application that inserts jobs and works none.
func NewOutbox(tuning RiverTuning) (Outbox, error) {
	// The cooldown also limits how often an inserting client notifies.
	jobs, err := river.NewClient(riverpgxv5.New(nil), &river.Config{FetchCooldown: tuning.Cooldown})
	if err != nil {
		return Outbox{}, fmt.Errorf("configure River: %w", err)
	}
	return Outbox{jobs, tuning.InlineBytes}, nil
}

// Add inserts the event and one job for each endpoint.
func (o Outbox) Add(ctx context.Context, tx pgx.Tx, event Event, endpointIDs []string) error {
	_, err := tx.Exec(ctx, `INSERT INTO events (id, org, body) VALUES ($1, $2, $3)`, event.ID, event.Org, event.Body)
	if err != nil {
		return fmt.Errorf("insert the event: %w", err)
	}
	if len(endpointIDs) == 0 {
		return nil
	}
	var body string
	if len(event.Body) <= o.inlineBytes {
		body = string(event.Body)
	}
	jobs := make([]river.InsertManyParams, len(endpointIDs))
	for i, id := range endpointIDs {
		jobs[i].Args = deliveryArgs{EventID: event.ID, EndpointID: id, Body: body}
	}
	if _, err := o.jobs.InsertManyFastTx(ctx, tx, jobs); err != nil {
		return fmt.Errorf("insert the jobs: %w", err)
	}
	return nil
}
