package wire

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/hooklog/hooklog/domain"
)

// Proxy is an HTTP proxy, reached in the clear or over TLS.
type Proxy struct {
	address       string
	secure        bool
	authorization string
}

// ParseProxy reads a proxy's URL, and returns nil if that is empty. No error repeats the URL, which may hold a password.
func ParseProxy(name, text string) (*Proxy, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	target, authorization, err := domain.ParseURL(name, text, domain.Test)
	if err != nil || strings.Trim(target.RequestURI(), "/") != "" {
		return nil, fmt.Errorf("%s must be an http or https URL with no path, such as http://user:password@proxy.internal:3128, "+
			"with any special characters in its credentials percent-encoded", name)
	}
	return &Proxy{net.JoinHostPort(Hostname(target), domain.Port(target)), target.Scheme == "https", authorization}, nil
}

// ProxyError is a failure to open a tunnel.
type ProxyError struct {
	Status int // of the proxy's refusal; zero if it gave no answer
	Err    error
}

func (e *ProxyError) Error() string {
	if e.Status != 0 {
		return fmt.Sprintf("the proxy answered %d", e.Status)
	}
	return "the proxy gave no answer: " + e.Err.Error()
}

// Tunnel connects to an address through the proxy. It uses CONNECT even for plain
// HTTP: a forwarded request would have to name its host, which the proxy would
// resolve for itself, perhaps to an address that nobody has checked.
func (p *Proxy) Tunnel(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	dial := Dial(new(net.Dialer).DialContext)
	if p.secure {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", p.address)
	if err != nil {
		return nil, &ProxyError{Err: err}
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	status, err := p.connect(conn, to)
	if !stop() {
		status, err = 0, ctx.Err()
	}
	if status/100 != 2 {
		_ = socketOf(conn).Close()
		return nil, &ProxyError{status, err}
	}
	return conn, nil
}

func (p *Proxy) connect(conn net.Conn, to netip.AddrPort) (status int, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: to.String()}, Header: http.Header{"User-Agent": {UserAgent}}}
	if p.authorization != "" {
		request.Header.Set("Proxy-Authorization", p.authorization)
	}
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxResponseBytes))
	response, err := readHead(reader)
	if err != nil {
		return 0, err
	}
	if response.StatusCode/100 == 2 && reader.Buffered() > 0 { // neither HTTP nor TLS has the server speak first
		return 0, errNotHTTP
	}
	return response.StatusCode, nil
}
