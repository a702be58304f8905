package rig

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	eventType      = "bench.published"
	requestTimeout = time.Minute
)

// apiClient calls a sender's REST API. It uses fasthttp, as the receiver does, because whatever
// CPU the benchmark takes is missing from the sender.
type apiClient struct {
	http          *fasthttp.HostClient
	authorization string
}

func newAPIClient(address, key string) *apiClient {
	return &apiClient{
		http: &fasthttp.HostClient{
			Addr:                      address,
			ReadTimeout:               requestTimeout,
			WriteTimeout:              requestTimeout,
			MaxIdemponentCallAttempts: 1, // A silent retry would be counted against the sender.
		},
		authorization: "Bearer " + key,
	}
}

func (c *apiClient) ready() bool {
	status, _, err := c.http.Get(nil, "http://"+c.http.Addr+"/readyz")
	return err == nil && status == fasthttp.StatusOK
}

// switchToIssuedKey trades the root key for the kind that an application holds.
func (c *apiClient) switchToIssuedKey() error {
	var issued struct{ Key string }
	if err := c.create("/v1/keys", "", &issued, []byte(`{"mode":"test","role":"owner"}`)); err != nil {
		return err
	}
	c.authorization = "Bearer " + issued.Key
	return nil
}

func (c *apiClient) createEndpoint(org, url string) (id string, err error) {
	var endpoint struct{ ID string }
	err = c.create("/v1/webhook_endpoints", org, &endpoint, fmt.Appendf(nil, `{"url":%q}`, url))
	return endpoint.ID, err
}

func (c *apiClient) publish(org string, data []byte) error {
	return c.create("/v1/events", org, nil, []byte(`{"type":"`+eventType+`","data":`), data, []byte(`}`))
}

func (c *apiClient) create(path, org string, answer any, body ...[]byte) error {
	return c.post(path, org, fasthttp.StatusCreated, answer, body...)
}

// post sends the parts of a body, expects a status and decodes the answer unless that is nil.
func (c *apiClient) post(path, org string, status int, answer any, body ...[]byte) error {
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)

	request.SetRequestURI(path)
	request.SetHost(c.http.Addr)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType("application/json")
	request.Header.Set("Authorization", c.authorization)
	if org != "" {
		request.Header.Set("Hooklog-Org", org)
	}
	for _, part := range body {
		request.AppendBody(part)
	}

	if err := c.http.Do(request, response); err != nil {
		return fmt.Errorf("POST %s: %w", path, err)
	}
	if response.StatusCode() != status {
		return fmt.Errorf("POST %s: status %d: %s", path, response.StatusCode(), response.Body())
	}
	if answer == nil {
		return nil
	}
	if err := json.Unmarshal(response.Body(), answer); err != nil {
		return fmt.Errorf("POST %s: decode the answer: %w", path, err)
	}
	return nil
}
