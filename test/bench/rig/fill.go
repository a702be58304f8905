package rig

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Fill stores many small events of one type quickly, in batches that the orgs
// take in turn, and waits for their deliveries. The nth has the resource id in_n.
func (r *Rig) Fill(ctx context.Context, orgs []*Org, eventType string, events int) error {
	const batchSize, publishers = 1000, 2
	var taken atomic.Int64
	group, groupCtx := errgroup.WithContext(ctx)
	for range publishers {
		group.Go(func() error {
			for batch := int(taken.Add(1)) - 1; batch*batchSize < events && groupCtx.Err() == nil; batch = int(taken.Add(1)) - 1 {
				for r.ledger.backlog() > maxBacklog && Sleep(groupCtx, 20*time.Millisecond) == nil {
				}
				org, body := orgs[batch%len(orgs)], []byte(`{"events":[`)
				for n := batch * batchSize; n < min((batch+1)*batchSize, events); n++ {
					body = fmt.Appendf(body, `{"type":%q,"data":%s%d,"id":"in_%d"}},`, eventType, serialMember, r.ledger.open(org), n)
				}
				if err := r.api.create("/v1/events/batch", org.name, nil, body[:len(body)-1], []byte(`]}`)); err != nil {
					return err
				}
			}
			return groupCtx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("fill: %w", err)
	}
	_, err := r.ledger.settle(ctx, lossPatience)
	return err
}
