// Package reference holds the two senders that Hooklog is measured against: the ceiling and the
// River peer. Both answer the part of Hooklog's API that the benchmark calls, so one client drives
// all three. Neither authenticates, guards addresses or encrypts.
package reference

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// publishFunc accepts an event on behalf of the given endpoints.
type publishFunc func(ctx context.Context, event Event, endpointIDs []string) error

type api struct {
	endpoints *directory
	publish   publishFunc
}

// serve answers requests until ctx ends.
func (a api) serve(ctx context.Context, address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("POST /v1/keys", creator(issueKey))
	mux.Handle("POST /v1/webhook_endpoints", creator(a.createEndpoint))
	mux.Handle("POST /v1/events", creator(a.createEvent))

	server := &http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve: %w", err)
	}
	return nil
}

// params has the fields of every request that the benchmark makes.
type params struct {
	URL  string          `json:"url"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`
}

// creator is a route that makes something for an org and returns its JSON.
type creator func(ctx context.Context, org string, p params) ([]byte, error)

func (create creator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var p params
	body := make([]byte, max(r.ContentLength, 0))
	_, err := io.ReadFull(r.Body, body)
	if err == nil {
		err = json.Unmarshal(body, &p)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	created, err := create(r.Context(), r.Header.Get("Hooklog-Org"), p)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	_, _ = w.Write(created)
}

func issueKey(context.Context, string, params) ([]byte, error) {
	return []byte(`{"key":"unchecked"}`), nil
}

func (a api) createEndpoint(_ context.Context, org string, p params) ([]byte, error) {
	e := newEndpoint(p.URL)
	a.endpoints.add(org, e)
	return fmt.Appendf(nil, `{"id":%q}`, e.id), nil
}

func (a api) createEvent(ctx context.Context, org string, p params) ([]byte, error) {
	event := NewEvent(org, p.Type, p.Data)
	return event.Body, a.publish(ctx, event, a.endpoints.idsOf(org))
}
