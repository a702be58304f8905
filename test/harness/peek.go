package harness

import (
	"io"
	"net/http"

	"github.com/stretchr/testify/require"
)

// Peek is Get for a response that never ends: it reads the body only of a refusal.
func (c *Client) Peek(path string) *Response {
	c.t.Helper()
	request, err := c.NewRequest(http.MethodGet, path, nil)
	require.NoError(c.t, err)
	response, err := httpClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()

	peeked := &Response{Status: response.StatusCode, Header: response.Header, t: c.t, call: "GET " + path}
	if peeked.Status != http.StatusOK {
		peeked.Body, err = io.ReadAll(response.Body)
		require.NoError(c.t, err)
	}
	return peeked
}
