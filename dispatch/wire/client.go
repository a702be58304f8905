// Package wire makes one HTTP/1.1 exchange at a time on pooled connections, on
// the caller's goroutine. net/http parses the responses; what is left out is its
// Transport, whose two goroutines and five channel hops for each request cost
// more than all the rest of a delivery.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/idna"

	"github.com/hooklog/hooklog/domain"
)

// Dial opens a connection to "host:port".
type Dial func(ctx context.Context, network, address string) (net.Conn, error)

// Client is safe for concurrent use. Requests share a connection only within one Client.
type Client struct {
	dial Dial
	tls  *tls.Config
	idle pool
}

// NewClient makes a Client that presents the given certificates, if asked for one.
func NewClient(dial Dial, certificates ...tls.Certificate) *Client {
	config := &tls.Config{
		Certificates: certificates, NextProtos: []string{"http/1.1"}, MinVersion: tls.VersionTLS12,
		ClientSessionCache: tls.NewLRUClientSessionCache(1024),
	}
	if len(certificates) > 0 { // under TLS 1.2, IIS and Apache ask for it only once they have seen the path
		config.Renegotiation = tls.RenegotiateOnceAsClient
	}
	return &Client{dial: dial, tls: config}
}

// Destination is a URL, worked out once for many requests.
type Destination struct {
	origin
	start string // of every request: the request line and Host
}

type origin struct {
	host, port string
	secure     bool
}

// NewDestination takes an http or https URL.
func NewDestination(target *url.URL) Destination {
	host := Hostname(target)
	hostHeader := net.JoinHostPort(host, target.Port())
	if target.Port() == "" {
		hostHeader = hostHeader[:len(hostHeader)-len(":")]
	}
	return Destination{
		origin{host, domain.Port(target), target.Scheme == "https"},
		"POST " + target.RequestURI() + " HTTP/1.1\r\nHost: " + hostHeader + "\r\n",
	}
}

// Hostname is a URL's host as DNS, TLS and the Host header spell it.
func Hostname(target *url.URL) string {
	if ascii, err := idna.Lookup.ToASCII(target.Hostname()); err == nil {
		return ascii
	}
	return target.Hostname() // an IPv6 address or a name with an underscore, which need no change
}

// UserAgent is how Hooklog names itself.
const UserAgent = "Hooklog/1"

// Header is a request's header lines.
type Header []byte

// Add appends a line. Neither part may hold a line break: callers check what users give them.
func (h *Header) Add(name, value string) {
	*h = append(append(append(append(*h, name...), ": "...), value...), "\r\n"...)
}

// Response is what a receiver said.
type Response struct {
	Status     int
	RetryAfter string
	Body       []byte // up to MaxBodyBytes
}

// MaxBodyBytes is how much of a response's body is read. A longer one costs its connection.
const MaxBodyBytes = 16 << 10

// Post sends a request, follows no redirect, and returns by the deadline. Once
// there is a status there is no error: a body that breaks off only gives less.
func (c *Client) Post(deadline time.Time, to Destination, header Header, body []byte) (Response, error) {
	if conn := c.takeQuiet(to.origin); conn != nil {
		response, kept, err := c.exchange(conn, deadline, to, header, body)
		// The receiver may have closed the idle connection just as the request set out, silently
		// or with a 408. That says nothing of this request, so it goes again at once on a new one.
		if !errors.Is(err, errNoAnswer) && (kept || response.Status != http.StatusRequestTimeout) {
			return response, err
		}
	}
	conn, err := c.connect(deadline, to.origin)
	if err != nil {
		return Response{}, err
	}
	response, _, err := c.exchange(conn, deadline, to, header, body)
	return response, err
}

// takeQuiet finds an idle connection that the receiver has neither closed nor
// written to. Whatever it wrote would pass for the answer to the next request.
func (c *Client) takeQuiet(to origin) *conn {
	for {
		conn := c.idle.take(to)
		if conn == nil || conn.quiet() {
			return conn
		}
		conn.close()
	}
}

func (c *Client) exchange(conn *conn, deadline time.Time, to Destination, header Header, body []byte) (_ Response, kept bool, _ error) {
	response, reusable, err := conn.exchange(deadline, to.start, header, body)
	if reusable {
		c.idle.put(to.origin, conn)
	} else {
		conn.close()
	}
	return response, reusable, err
}

func (c *Client) connect(deadline time.Time, to origin) (*conn, error) {
	ctx, cancel := context.WithDeadline(context.Background(), deadline)
	defer cancel()
	socket, err := c.dial(ctx, "tcp", net.JoinHostPort(to.host, to.port))
	if err != nil {
		return nil, err
	}
	if !to.secure {
		return newConn(socket), nil
	}
	config := c.tls.Clone()
	config.ServerName = to.host
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		socketOf(socket).Close()
		return nil, err
	}
	return newConn(secured), nil
}
