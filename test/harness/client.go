package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Object is a JSON object in a request.
type Object = map[string]any

// Client calls one node's API. It is immutable: In and the With methods return
// copies.
type Client struct {
	t      testing.TB
	node   *Node
	header http.Header
}

var httpClient = &http.Client{
	Timeout: Patience,
	// With no connection kept, none is left to go stale when a node restarts.
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func newClient(t testing.TB, node *Node) *Client {
	client := &Client{t: t, node: node, header: http.Header{"Content-Type": {"application/json"}}}
	return client.WithKey(RootKey)
}

// In names the org and mode in headers. An empty one is left out.
func (c *Client) In(org, mode string) *Client {
	return c.WithHeader("Hooklog-Org", org).WithHeader("Hooklog-Mode", mode)
}

// WithKey uses another key and names no org or mode, since an issued key has
// its own.
func (c *Client) WithKey(key string) *Client {
	return c.In("", "").WithHeader("Authorization", "Bearer "+key)
}

// WithHeader sets a header, or removes it if the value is empty.
func (c *Client) WithHeader(name, value string) *Client {
	changed := &Client{t: c.t, node: c.node, header: c.header.Clone()}
	if value == "" {
		changed.header.Del(name)
	} else {
		changed.header.Set(name, value)
	}
	return changed
}

// Get sends a GET.
func (c *Client) Get(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Post sends a POST; see Do for the body.
func (c *Client) Post(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Do sends a request. A string body goes byte for byte, nil is no body, and
// anything else is encoded as JSON.
func (c *Client) Do(method, path string, body any) *Response {
	c.t.Helper()
	response, err := c.Try(method, path, body)
	require.NoError(c.t, err)
	return response
}

// Try is like Do, for other goroutines and for nodes that may be gone.
func (c *Client) Try(method, path string, body any) (*Response, error) {
	content, err := encodeBody(body)
	if err != nil {
		return nil, err
	}
	request, err := c.NewRequest(method, path, content)
	if err != nil {
		return nil, err
	}
	return c.TrySend(request)
}

// NewRequest returns a request with the client's address and headers, for tests
// that stream.
func (c *Client) NewRequest(method, path string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.node.URL()+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	return request, nil
}

// TrySend sends a request from NewRequest and reads the whole response.
func (c *Client) TrySend(request *http.Request) (*Response, error) {
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()

	call := request.Method + " " + request.URL.RequestURI()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fmt.Errorf("read the response to %s: %w", call, err)
	}
	return &Response{Status: response.StatusCode, Header: response.Header, Body: body, t: c.t, call: call}, nil
}

func encodeBody(body any) (io.Reader, error) {
	switch body := body.(type) {
	case nil:
		return http.NoBody, nil
	case string:
		return strings.NewReader(body), nil
	default:
		encoded, err := json.Marshal(body)
		return bytes.NewReader(encoded), err
	}
}
