package rig

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// MaxEndpoints is the most endpoints that Hooklog allows an org in one mode.
const MaxEndpoints = 1000

// Org is a customer whose endpoints subscribe to every event.
type Org struct {
	number      int
	name        string
	endpointIDs []string
	awaited     int // deliveries that the receiver must see for each event
}

// CreateOrgs makes orgs whose endpoints are at the receiver. With no endpoints, events go nowhere.
func (r *Rig) CreateOrgs(ctx context.Context, orgs, endpointsEach int) ([]*Org, error) {
	created, err := r.createOrgs(ctx, orgs, endpointsEach, r.Receiver.url)
	for _, org := range created {
		org.awaited = endpointsEach
	}
	return created, err
}

// CreateHangingOrg makes an org whose endpoints are at the tarpit. No load waits for them.
func (r *Rig) CreateHangingOrg(ctx context.Context, tarpit *Tarpit, endpoints int) ([]*Org, error) {
	return r.createOrgs(ctx, 1, endpoints, tarpit.url)
}

func (r *Rig) createOrgs(ctx context.Context, orgs, endpointsEach int, baseURL string) ([]*Org, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Publishers)
	created := make([]*Org, orgs)
	for i := range created {
		r.orgs++
		org := &Org{number: r.orgs, name: fmt.Sprint("org-", r.orgs), endpointIDs: make([]string, endpointsEach)}
		created[i] = org
		for endpoint := range endpointsEach {
			group.Go(func() (err error) {
				if ctx.Err() != nil {
					return ctx.Err()
				}
				org.endpointIDs[endpoint], err = r.api.createEndpoint(org.name, baseURL+endpointPath(org.number, endpoint))
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("create endpoints: %w", err)
	}
	return created, nil
}
