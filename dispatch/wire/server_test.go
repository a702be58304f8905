package wire_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/dispatch/wire"
)

const (
	patience = time.Minute
	ok       = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
)

// serverTLS has httptest's certificate, for example.com and loopback, which TestMain has this process trust.
var serverTLS *tls.Config

func TestMain(m *testing.M) {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	serverTLS = &tls.Config{Certificates: donor.TLS.Certificates}
	dir, err := os.MkdirTemp("", "hooklog-wire-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600); err != nil {
		panic(err)
	}
	_ = os.Setenv("SSL_CERT_FILE", file)
	m.Run()
}

// peer is the server's end of a connection.
type peer struct {
	net.Conn
	reader *bufio.Reader
	number int64 // of the connection, from 1
}

// receive reads a whole request, or returns nil once the client has gone.
func (p peer) receive() *http.Request {
	request, err := http.ReadRequest(p.reader)
	if err != nil {
		return nil
	}
	_, _ = io.Copy(io.Discard, request.Body)
	return request
}

func (p peer) say(text string) bool {
	_, err := io.WriteString(p, text)
	return err == nil
}

// server speaks raw bytes on loopback. Its client dials it whatever a URL names.
type server struct {
	address string
	dialed  []string
	client  *wire.Client
	to      wire.Destination
}

func serve(t *testing.T, rawURL string, handle func(peer)) *server {
	t.Helper()
	target, err := url.Parse(rawURL)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	if target.Scheme == "https" {
		listener = tls.NewListener(listener, serverTLS)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for number := int64(1); ; number++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go handle(peer{conn, bufio.NewReader(conn), number})
		}
	}()

	s := &server{address: listener.Addr().String(), to: wire.NewDestination(target)}
	s.client = wire.NewClient(func(ctx context.Context, network, address string) (net.Conn, error) {
		s.dialed = append(s.dialed, address)
		return new(net.Dialer).DialContext(ctx, network, s.address)
	})
	return s
}

func (s *server) post(timeout time.Duration, body []byte) (wire.Response, error) {
	return s.client.Post(time.Now().Add(timeout), s.to, nil, body)
}

func (s *server) expect(t *testing.T, status int) wire.Response {
	t.Helper()
	response, err := s.post(patience, []byte("{}"))
	require.NoError(t, err)
	require.Equal(t, status, response.Status)
	return response
}

// always gives every request the same answer, and counts them.
func always(answer string, count *atomic.Int64) func(peer) {
	return func(p peer) {
		for p.receive() != nil {
			count.Add(1)
			p.say(answer)
		}
	}
}

func bare(status int) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n", status)
}

func inTheClearAndOverTLS(t *testing.T, test func(t *testing.T, url string)) {
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) { test(t, scheme+"://example.com/") })
	}
}
