package reference

import (
	"context"
	"log"
)

const (
	ceilingWorkers = 64
	ceilingQueue   = 1024
)

// ServeCeiling runs the sender that signs, forwards and stores nothing: what is left of a webhook
// service when durability is free. A full queue holds publishers back.
func ServeCeiling(ctx context.Context, address string) error {
	type delivery struct {
		event Event
		to    *endpoint
	}
	queue := make(chan delivery, ceilingQueue)
	for range ceilingWorkers {
		go func() {
			for d := range queue {
				if _, err := d.to.send(ctx, d.event); err != nil {
					log.Printf("dropped %s: %v", d.event.ID, err)
				}
			}
		}()
	}

	endpoints := newDirectory()
	enqueue := func(_ context.Context, event Event, endpointIDs []string) error {
		for _, id := range endpointIDs {
			queue <- delivery{event, endpoints.get(id)}
		}
		return nil
	}
	return api{endpoints, enqueue}.serve(ctx, address)
}
