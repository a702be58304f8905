package hooklog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls Hooklog's API. It is safe for concurrent use.
type Client struct {
	URL string // such as https://hooks.example.com
	Key string

	Org  string // for a key that spans orgs
	Mode Mode   // for the root key; any other key is refused if its mode differs

	// RetryFor is how long a call that is safe to repeat is repeated, after a
	// network error, 408, 429 or 5xx. The default is 30 seconds; negative is never.
	RetryFor  time.Duration
	Transport http.RoundTripper // the default is http.DefaultTransport
}

const (
	defaultRetryFor = 30 * time.Second
	// callTimeout bounds one try, so that a link that died silently is retried too.
	callTimeout = time.Minute
)

// Request is a call of any route of the API.
type Request struct {
	Method string
	Path   string // such as /v1/webhook_endpoints
	Query  url.Values
	Body   any // sent as JSON, unless nil
	// IdempotencyKey makes a POST safe to repeat, on the routes that take one.
	IdempotencyKey string
}

// Do makes a call, and decodes its answer into result unless that is nil. It
// repeats only a GET or a request with an idempotency key. A refusal is an [*Error].
func (c *Client) Do(ctx context.Context, request Request, result any) error {
	return c.do(ctx, request, result, request.Method == http.MethodGet || request.IdempotencyKey != "")
}

func (c *Client) do(ctx context.Context, request Request, result any, repeatable bool) error {
	prepared, err := c.prepare(request)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(cmp.Or(c.RetryFor, defaultRetryFor))
	for failures := 0; ; failures++ {
		answer, err := c.exchange(ctx, prepared)
		if err == nil {
			return decodeAnswer(answer, result)
		}
		wait := pause(failures, err)
		// The first failure may itself have outlasted the deadline.
		if !repeatable || !transient(err) || c.RetryFor < 0 || failures > 0 && time.Until(deadline) < wait {
			return err
		}
		if !sleep(ctx, wait) {
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

func decodeAnswer(answer []byte, result any) error {
	if result == nil {
		return nil
	}
	if err := json.Unmarshal(answer, result); err != nil {
		return fmt.Errorf("the answer is not from Hooklog's API: %w", err)
	}
	return nil
}

// prepare builds a request that send can use many times.
func (c *Client) prepare(request Request) (*http.Request, error) {
	base, err := url.Parse(strings.TrimRight(c.URL, "/"))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return nil, fmt.Errorf("the URL of Hooklog is %q: give one such as https://hooks.example.com", c.URL)
	}
	var body []byte
	if request.Body != nil {
		if body, err = encode(request.Body); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	prepared, err := http.NewRequest(request.Method, base.String()+request.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	prepared.URL.RawQuery = request.Query.Encode()
	for name, value := range map[string]string{
		"Authorization": "Bearer " + strings.TrimSpace(c.Key), "Content-Type": "application/json",
		"Hooklog-Org": c.Org, "Hooklog-Mode": string(c.Mode), "Idempotency-Key": request.IdempotencyKey,
	} {
		if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			return nil, fmt.Errorf("the value for %s holds a control character", name)
		}
		if value != "" {
			prepared.Header.Set(name, value)
		}
	}
	return prepared, nil
}

func (c *Client) exchange(ctx context.Context, prepared *http.Request) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := c.send(ctx, prepared)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// send returns a response only if it is a success.
func (c *Client) send(ctx context.Context, prepared *http.Request) (*http.Response, error) {
	request := prepared.WithContext(ctx)
	request.Body, _ = prepared.GetBody() // it only rereads bytes
	// A redirect would turn a publish into a GET, which succeeds and publishes nothing.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := (&http.Client{Transport: c.Transport, CheckRedirect: stay}).Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	return nil, readError(response)
}
