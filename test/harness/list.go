package harness

import (
	"net/http"
	"net/url"

	"github.com/stretchr/testify/require"
)

// Page is one page of a list.
type Page[T any] struct {
	Object  string `json:"object"`
	Data    []T    `json:"data"`
	HasMore bool   `json:"has_more"`
}

// GetPage reads one page of a list.
func GetPage[T any](c *Client, path string) Page[T] {
	c.t.Helper()
	return Decode[Page[T]](c.Get(path).Expect(http.StatusOK))
}

// List reads a list to its end. The path may have a query.
func List[T any](c *Client, path string) []T {
	c.t.Helper()
	target, err := url.Parse(path)
	require.NoError(c.t, err)
	query := target.Query()
	query.Set("limit", "1000")

	var all []T
	for {
		target.RawQuery = query.Encode()
		response := c.Get(target.String()).Expect(http.StatusOK)
		page := Decode[Page[T]](response)
		all = append(all, page.Data...)
		if !page.HasMore {
			return all
		}
		items := Decode[Page[struct{ ID string }]](response).Data
		require.NotEmpty(c.t, items, "%s", response)
		query.Set("starting_after", items[len(items)-1].ID)
	}
}
