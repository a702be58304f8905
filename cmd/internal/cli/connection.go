package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hooklog/hooklog/cmd/internal/local"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

// connection is the flags that every client of the API takes.
type connection struct {
	Server  string `env:"HOOKLOG_URL" placeholder:"URL" help:"Where Hooklog is. The default is the private instance of serve --dev."`
	Key     string `env:"HOOKLOG_KEY" help:"An API key. The private instance needs none."`
	Org     string `env:"HOOKLOG_ORG" help:"The org, for a key that spans orgs."`
	Live    bool   `help:"Work in live mode, not test mode."`
	DataDir string `env:"HOOKLOG_DATA_DIR" placeholder:"DIR" help:"The private instance's folder."`
	JSON    bool   `help:"Print JSON."`
}

// patience is how long a command retries. It is short because someone is waiting.
const patience = 2 * time.Second

func (c *connection) client() (*hooklog.Client, error) {
	client := &hooklog.Client{URL: c.Server, Key: c.Key, Org: c.Org, Mode: hooklog.Test, RetryFor: patience}
	if c.Live {
		client.Mode = hooklog.Live
	}
	if c.Server != "" && c.Key != "" {
		return client, nil
	}

	instance, err := c.privateInstance()
	switch {
	case err != nil:
		return nil, err
	case c.Server != "" && strings.TrimRight(c.Server, "/") != instance.URL: // its keys go nowhere else
		return nil, errors.New("HOOKLOG_URL is set but HOOKLOG_KEY is not: give the key for that server")
	case instance.URL == "":
		return nil, errors.New("no Hooklog to talk to: start one with `hooklog serve --dev`, or set HOOKLOG_URL and HOOKLOG_KEY")
	}
	client.URL = instance.URL
	if c.Key == "" {
		client.Key, client.Org = instance.RootKey, cmp.Or(c.Org, local.Org)
	}
	return client, nil
}

// privateInstance is empty if there is none.
func (c *connection) privateInstance() (local.Instance, error) {
	dir, err := local.Dir(c.DataDir)
	if err != nil {
		return local.Instance{}, err
	}
	instance, err := local.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return instance, nil
	}
	return instance, err
}

// call makes one request.
func (c *connection) call(ctx context.Context, request hooklog.Request) (answer json.RawMessage, err error) {
	client, err := c.client()
	if err == nil {
		err = client.Do(ctx, request, &answer)
	}
	return answer, err
}

// show makes one request and prints the object that answers it.
func (c *connection) show(ctx context.Context, request hooklog.Request) error {
	answer, err := c.call(ctx, request)
	if err != nil {
		return err
	}
	return c.printObject(answer)
}

// id names an object. It is never empty, which would select the whole collection.
type id string

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *id) UnmarshalText(text []byte) error {
	if *i = id(strings.TrimSpace(string(text))); *i == "" {
		return errors.New("the id is empty")
	}
	return nil
}

// in is the object's path within a collection.
func (i id) in(collection string) string { return collection + "/" + url.PathEscape(string(i)) }

// The API's collections.
const (
	eventsPath     = "/v1/events"
	eventTypesPath = "/v1/event_types"
	endpointsPath  = "/v1/webhook_endpoints"
	deliveriesPath = "/v1/webhook_deliveries"
	replaysPath    = "/v1/replays"
)

// object is a JSON object in a request.
type object map[string]any

// set adds a field unless its value is the zero one, as that of a flag left out is.
func set[T comparable](o object, name string, value T) {
	var zero T
	if value != zero {
		o[name] = value
	}
}

func get(path string) hooklog.Request { return hooklog.Request{Method: http.MethodGet, Path: path} }

func post(path string, body object) hooklog.Request {
	return hooklog.Request{Method: http.MethodPost, Path: path, Body: body}
}

func remove(path string) hooklog.Request {
	return hooklog.Request{Method: http.MethodDelete, Path: path}
}

// postOnce is a POST that can be retried, for the routes that take an idempotency key.
func postOnce(path string, body object) hooklog.Request {
	request := post(path, body)
	request.IdempotencyKey = rand.Text()
	return request
}
