package wire

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// maxResponseBytes bounds all that is read for one request, endless headers included.
const maxResponseBytes = 64<<10 + MaxBodyBytes

// No error quotes a response, which may echo a payload: errors end up where erasure does not reach.
var (
	errNoAnswer   = errors.New("no answer") // wraps the end of a connection before the first byte of a response
	errNotHTTP    = errors.New("the response is not valid HTTP/1.1")
	errLongHeader = errors.New("the response's headers are too large")
)

// conn is one connection, used by one goroutine at a time.
type conn struct {
	stream    net.Conn // the socket, or TLS over it
	socket    net.Conn
	limit     io.LimitedReader
	reader    *bufio.Reader
	idleSince time.Time
}

func newConn(stream net.Conn) *conn {
	c := &conn{stream: stream, socket: socketOf(stream), limit: io.LimitedReader{R: stream}}
	c.reader = bufio.NewReaderSize(&c.limit, 2048)
	return c
}

// socketOf looks under TLS, of which a proxy may add a second layer.
func socketOf(stream net.Conn) net.Conn {
	if secured, ok := stream.(*tls.Conn); ok {
		return socketOf(secured.NetConn())
	}
	return stream
}

// quiet reports whether nothing has come since the last response, not even the end of the connection.
func (c *conn) quiet() (quiet bool) {
	if c.stream != c.socket { // past its deadline, a read gives only what TLS has already taken from the socket
		_ = c.stream.SetReadDeadline(time.Unix(1, 0))
		if _, err := c.reader.Peek(1); !errors.Is(err, os.ErrDeadlineExceeded) {
			return false
		}
	}
	socket, ok := c.socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { quiet = nothingToRead(fd) }) == nil && quiet
}

// close skips TLS's goodbye, whose write could block for seconds.
func (c *conn) close() { c.socket.Close() }

func (c *conn) exchange(deadline time.Time, start string, header Header, body []byte) (response Response, reusable bool, err error) {
	if err := c.stream.SetDeadline(deadline); err != nil {
		return response, false, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if len(body) <= smallBody { // the socket's buffer takes it whether or not the receiver reads
		writeErr := c.write(start, header, body)
		response, reusable, err = c.read() // even after a failed write, for the reason that the receiver gave
		return response, reusable && writeErr == nil, err
	}

	// A receiver may refuse a large body without reading it, so the answer is read meanwhile.
	written := make(chan error, 1)
	go func() { written <- c.write(start, header, body) }()
	response, reusable, err = c.read()
	if !domain.Acknowledges(response.Status) { // else it may have answered first, and be reading still
		_ = c.stream.SetWriteDeadline(time.Now())
	}
	return response, <-written == nil && reusable, err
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
	c.limit.N = maxResponseBytes
	if _, err := c.reader.Peek(1); errors.Is(err, os.ErrDeadlineExceeded) {
		return response, false, err
	} else if err != nil {
		return response, false, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	head, err := readHead(c.reader)
	if err != nil {
		if c.limit.N <= 0 {
			err = errLongHeader
		}
		return response, false, err
	}
	response = Response{Status: head.StatusCode, RetryAfter: head.Header.Get("Retry-After")}
	// The body is not closed, since that would read all the rest of it.
	if head.Body != http.NoBody {
		response.Body, err = io.ReadAll(io.LimitReader(head.Body, MaxBodyBytes))
	}
	whole := err == nil && len(response.Body) < MaxBodyBytes
	return response, whole && !head.Close && head.StatusCode >= 200 && c.reader.Buffered() == 0, nil
}

// readHead reads up to the body of the final response, past any interim ones.
func readHead(reader *bufio.Reader) (*http.Response, error) {
	for {
		head, err := http.ReadResponse(reader, nil)
		if _, broke := errors.AsType[net.Error](err); broke || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
		if err != nil || head.StatusCode < http.StatusContinue {
			return nil, errNotHTTP
		}
		if head.StatusCode >= http.StatusOK || head.StatusCode == http.StatusSwitchingProtocols {
			return head, nil
		}
	}
}
