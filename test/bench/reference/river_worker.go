package reference

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
)

type deliveryArgs struct {
	EventID    string `json:"event_id"`
	EndpointID string `json:"endpoint_id"`
	Body       string `json:"body,omitempty"` // a string, since jsonb would reorder an object
}

func (deliveryArgs) Kind() string { return "delivery" }

type deliveryWorker struct {
	river.WorkerDefaults[deliveryArgs]
	pool      *pgxpool.Pool
	endpoints *directory
}

// Work makes one attempt. River retries it on an error, and stores the output in the same batched
// update that completes the job.
func (w *deliveryWorker) Work(ctx context.Context, job *river.Job[deliveryArgs]) error {
	event := Event{ID: job.Args.EventID, Body: []byte(job.Args.Body)}
	if len(event.Body) == 0 {
		if err := w.pool.QueryRow(ctx, `SELECT body FROM events WHERE id = $1`, event.ID).Scan(&event.Body); err != nil {
			return fmt.Errorf("load the event: %w", err)
		}
	}
	answer, err := w.endpoints.get(job.Args.EndpointID).send(ctx, event)
	if err != nil {
		return err
	}
	return river.RecordOutput(ctx, answer)
}
