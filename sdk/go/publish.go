package hooklog

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
)

// Publish returns the event once it is committed. A draft without an
// idempotency key gets a random one, so that retries cannot double it.
func (c *Client) Publish(ctx context.Context, draft Draft) (event Event, err error) {
	scoped := *c
	scoped.Org = cmp.Or(draft.Org, c.Org)
	key := cmp.Or(draft.IdempotencyKey, rand.Text())
	draft.Org, draft.IdempotencyKey = "", "" // this route takes both as headers
	err = scoped.Do(ctx, Request{Method: http.MethodPost, Path: "/v1/events", Body: draft, IdempotencyKey: key}, &event)
	return event, err
}

// PublishBatch is Publish for up to 1,000 events, all or none. A draft whose
// idempotency key is known gives the event that has it.
func (c *Client) PublishBatch(ctx context.Context, drafts []Draft) ([]Event, error) {
	request := Request{Method: http.MethodPost, Path: "/v1/events/batch", Body: map[string]any{"events": drafts}}
	if slices.ContainsFunc(drafts, func(d Draft) bool { return d.IdempotencyKey == "" }) {
		request.IdempotencyKey = rand.Text()
	}
	var page struct{ Data []Event }
	err := c.do(ctx, request, &page, true)
	return page.Data, err
}
