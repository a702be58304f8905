package harness

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Upload is a POST whose body the test sends when it likes, or never.
type Upload struct {
	t       testing.TB
	call    string
	conn    net.Conn
	answers *bufio.Reader
}

// BeginUpload sends a request's headers, and asks to be told when the node starts to read the body.
func (c *Client) BeginUpload(path string, length int) *Upload {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.node.address)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(2*Patience)))

	var head strings.Builder
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n", path, c.node.address, length)
	require.NoError(c.t, c.header.Write(&head))
	upload := &Upload{t: c.t, call: "POST " + path, conn: conn, answers: bufio.NewReader(conn)}
	upload.Send(head.String() + "\r\n")
	return upload
}

// Send sends some of the body.
func (u *Upload) Send(text string) {
	u.t.Helper()
	_, err := io.WriteString(u.conn, text)
	require.NoError(u.t, err)
}

// Next waits for the next response, which is 100 Continue if the node has let the request in.
func (u *Upload) Next() *Response {
	u.t.Helper()
	response, err := http.ReadResponse(u.answers, nil)
	require.NoError(u.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(u.t, err)
	return &Response{Status: response.StatusCode, Header: response.Header, Body: body, t: u.t, call: u.call}
}

// Abandon hangs up.
func (u *Upload) Abandon() { _ = u.conn.Close() }
