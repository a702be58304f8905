package rig

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net/http"
)

// CreateStreamingOrgs makes orgs that have open event streams in place of
// endpoints. The streams last until ctx ends.
func (r *Rig) CreateStreamingOrgs(ctx context.Context, orgs, streamsEach int) ([]*Org, error) {
	created, err := r.CreateOrgs(ctx, orgs, 0)
	if err != nil {
		return nil, err
	}
	for _, org := range created {
		org.awaited = streamsEach
		for stream := range streamsEach {
			response, err := r.Get(ctx, org, "/v1/events/stream")
			if err != nil {
				return nil, err
			}
			go func() {
				defer response.Body.Close()
				for lines := bufio.NewScanner(response.Body); lines.Scan(); {
					if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); ok {
						r.ledger.arrive(serialOf(data), org.number, stream)
					}
				}
			}()
		}
	}
	return created, nil
}

// Get expects a 200, and leaves the body to the caller. With no org, it spans them all.
func (r *Rig) Get(ctx context.Context, org *Org, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.api.http.Addr+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", r.api.authorization)
	if org != nil {
		request.Header.Set("Hooklog-Org", org.name)
	}
	response, err := http.DefaultClient.Do(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("GET %s: status %d", path, response.StatusCode)
	}
	return response, err
}
