package wire

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"
)

// maxResponseBytes bounds all that is read for one request, endless headers included.
const maxResponseBytes = 64<<10 + MaxBodyBytes

// errNoAnswer wraps the end of a connection before the first byte of a response.
var errNoAnswer = errors.New("no answer")

// conn is one connection, used by one goroutine at a time.
type conn struct {
	stream    net.Conn // the socket, or TLS over it
	socket    net.Conn
	limit     io.LimitedReader
	reader    *bufio.Reader
	idleSince time.Time
}

func newConn(stream, socket net.Conn) *conn {
	c := &conn{stream: stream, socket: socket, limit: io.LimitedReader{R: stream}}
	c.reader = bufio.NewReaderSize(&c.limit, 2048)
	return c
}

// close skips TLS's goodbye, whose write could block for seconds.
func (c *conn) close() { c.socket.Close() }

func (c *conn) exchange(deadline time.Time, start string, header Header, body []byte) (response Response, reusable bool, err error) {
	if err := c.stream.SetDeadline(deadline); err != nil {
		return response, false, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	// A receiver may answer without reading a large body, so even a failed write is followed by a read.
	writeErr := c.write(start, header, body)
	if errors.Is(writeErr, os.ErrDeadlineExceeded) {
		_ = c.stream.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
	}
	c.limit.N = maxResponseBytes
	if _, err := c.reader.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
		return response, false, err
	} else if err != nil {
		return response, false, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	response, reusable, err = c.read()
	return response, reusable && writeErr == nil, err
}

// smallBody is the most that is copied so that a request goes out in one write.
const smallBody = 32 << 10

var writeBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *conn) write(start string, header Header, body []byte) error {
	buffer := writeBuffers.Get().(*[]byte)
	request := append(append(append((*buffer)[:0], start...), header...), "Content-Length: "...)
	request = append(strconv.AppendInt(request, int64(len(body)), 10), "\r\n\r\n"...)
	if len(body) <= smallBody {
		request, body = append(request, body...), nil
	}
	_, err := c.stream.Write(request)
	*buffer = request
	writeBuffers.Put(buffer)
	if err == nil && body != nil {
		_, err = c.stream.Write(body)
	}
	return err
}

func (c *conn) read() (response Response, reusable bool, err error) {
	var head *http.Response
	for head == nil || head.StatusCode/100 == 1 && head.StatusCode != http.StatusSwitchingProtocols { // an interim response
		if head, err = http.ReadResponse(c.reader, nil); err != nil {
			if c.limit.N <= 0 {
				err = errors.New("the response's headers are too large")
			}
			return response, false, err
		}
	}
	response = Response{Status: head.StatusCode, RetryAfter: head.Header.Get("Retry-After")}
	// The body is not closed, since that would read all the rest of it.
	if head.Body != http.NoBody {
		response.Body, err = io.ReadAll(io.LimitReader(head.Body, MaxBodyBytes))
	}
	whole := err == nil && len(response.Body) < MaxBodyBytes
	return response, whole && !head.Close && head.StatusCode >= 200 && c.reader.Buffered() == 0, nil
}
