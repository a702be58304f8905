package harness

import (
	"maps"
	"net/http"
)

// Endpoint is a webhook endpoint.
type Endpoint struct {
	ID             string   `json:"id"`
	URL            string   `json:"url"`
	Description    string   `json:"description"`
	EnabledEvents  []string `json:"enabled_events"`
	Secret         string   `json:"secret"`
	Status         string   `json:"status"`
	MaxConcurrency int      `json:"max_concurrency"`
}

// CreateEndpoint creates an endpoint with a URL and any further fields.
func (c *Client) CreateEndpoint(url string, fields ...Object) Endpoint {
	c.t.Helper()
	body := Object{"url": url}
	for _, more := range fields {
		maps.Copy(body, more)
	}
	return Decode[Endpoint](c.Post("/v1/webhook_endpoints", body).Expect(http.StatusCreated))
}

// Endpoints lists all endpoints, oldest first.
func (c *Client) Endpoints() []Endpoint {
	c.t.Helper()
	return List[Endpoint](c, "/v1/webhook_endpoints?order=asc")
}
