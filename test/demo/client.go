package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// client calls the API in test mode, which is the one that may reach loopback.
type client struct{ url, rootKey string }

type object = map[string]any

// answer is the few fields that the demo reads of any response.
type answer struct{ ID, URL, Detail string }

func (c client) call(ctx context.Context, org, method, path string, body object) (got answer, err error) {
	text, err := json.Marshal(body)
	if err != nil {
		return got, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(text))
	if err != nil {
		return got, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + c.rootKey}, "Hooklog-Org": {org}, "Hooklog-Mode": {"test"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	if err = json.NewDecoder(response.Body).Decode(&got); err == nil && response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s", method, path, got.Detail)
	}
	return got, err
}
