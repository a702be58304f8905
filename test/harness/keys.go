package harness

import "net/http"

// Key is an issued API key.
type Key struct {
	ID  string `json:"id"`
	Key string `json:"key"`
}

// IssueKey issues a key, bound to no org if org is empty.
func (c *Client) IssueKey(org, mode, role string) Key {
	c.t.Helper()
	body := Object{"mode": mode, "role": role}
	if org != "" {
		body["org"] = org
	}
	return Decode[Key](c.In("", "").Post("/v1/keys", body).Expect(http.StatusCreated))
}
