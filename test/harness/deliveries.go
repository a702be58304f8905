package harness

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Delivery is one event owed to one endpoint.
type Delivery struct {
	ID            string    `json:"id"`
	Event         string    `json:"event"`
	Endpoint      string    `json:"endpoint"`
	Status        string    `json:"status"`
	AttemptCount  int       `json:"attempt_count"`
	NextAttemptAt time.Time `json:"next_attempt_at"`
	FailureReason string    `json:"failure_reason"`
	Attempts      []Attempt `json:"attempts"` // absent from lists
}

// Attempt is one try at a delivery.
type Attempt struct {
	At             time.Time `json:"at"`
	URL            string    `json:"url"`
	Trigger        string    `json:"trigger"`
	Status         string    `json:"status"`
	ResponseStatus int       `json:"response_status"`
	ResponseBody   string    `json:"response_body"`
	DurationMS     float64   `json:"duration_ms"`
	Error          string    `json:"error"`
}

// Deliveries lists all deliveries. Filters are like "status=failed".
func (c *Client) Deliveries(filters ...string) []Delivery {
	c.t.Helper()
	return List[Delivery](c, "/v1/webhook_deliveries?"+strings.Join(filters, "&"))
}

// Delivery reads a delivery with its attempts.
func (c *Client) Delivery(id string) Delivery {
	c.t.Helper()
	return Decode[Delivery](c.Get("/v1/webhook_deliveries/" + id).Expect(http.StatusOK))
}

// WaitForOutcome returns a delivery once it has succeeded or failed.
func (c *Client) WaitForOutcome(event Event, endpoint Endpoint) Delivery {
	c.t.Helper()
	return c.waitForDelivery(event, endpoint, "an outcome", func(d Delivery) bool { return d.Status != "pending" })
}

// WaitForAttempts returns a delivery once it has at least count attempts.
func (c *Client) WaitForAttempts(event Event, endpoint Endpoint, count int) Delivery {
	c.t.Helper()
	return c.waitForDelivery(event, endpoint, fmt.Sprintf("%d attempts", count),
		func(d Delivery) bool { return len(d.Attempts) >= count })
}

// WaitUntilSettled waits until no delivery is pending. After that, a request
// that has not arrived never will.
func (c *Client) WaitUntilSettled() {
	c.t.Helper()
	WaitFor(c.t, "every delivery to have an outcome", func() bool {
		return len(GetPage[Delivery](c, "/v1/webhook_deliveries?status=pending&limit=1").Data) == 0
	})
}

func (c *Client) waitForDelivery(event Event, endpoint Endpoint, what string, done func(Delivery) bool) Delivery {
	c.t.Helper()
	var delivery Delivery
	reached := false
	defer func() {
		if !reached {
			c.t.Logf("the delivery as last seen: %+v", delivery)
		}
	}()
	WaitFor(c.t, fmt.Sprintf("%s of %s at %s", what, event.ID, endpoint.ID), func() bool {
		if found := c.Deliveries("event="+event.ID, "endpoint="+endpoint.ID); len(found) > 0 {
			delivery = c.Delivery(found[0].ID)
			reached = done(delivery)
		}
		return reached
	})
	return delivery
}
