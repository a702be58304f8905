package dispatch

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http/httptest"
	netmail "net/mail"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func listenForMail(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// serveMail offers STARTTLS if it has a configuration.
func serveMail(t *testing.T, config *tls.Config) net.Listener {
	listener := listenForMail(t)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return idleSession{}, nil }))
	server.TLSConfig = config
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener
}

// smtpAt connects to the listener, whatever the URL names.
func smtpAt(t *testing.T, listener net.Listener, url string) *SMTP {
	s, err := NewSMTP(url, &netmail.Address{Address: "webhooks@operator.example"})
	require.NoError(t, err)
	dial := s.dial
	s.dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dial(ctx, network, listener.Addr().String())
	}
	return s
}

func TestAMailServerWithoutTLSIsUsedOnlyOnLoopbackOrWhenAsked(t *testing.T) {
	listener := serveMail(t, nil)
	check := func(url string) error { return smtpAt(t, listener, url).Check(t.Context()) }

	assert.ErrorContains(t, check("smtp://mail.operator.example"), "STARTTLS")
	assert.NoError(t, check("smtp://mail.operator.example?starttls=off"))
	assert.NoError(t, check("smtp://localhost"))
	assert.ErrorContains(t, check("smtp://user:password@localhost"), "AUTH")
}

func TestAMailServerWithASelfSignedCertificateIsUsedOnlyOnLoopback(t *testing.T) {
	selfSigned := httptest.NewTLSServer(nil)
	selfSigned.Close()
	listener := serveMail(t, &tls.Config{Certificates: selfSigned.TLS.Certificates})

	assert.NoError(t, smtpAt(t, listener, "smtp://localhost").Check(t.Context()))
	assert.ErrorContains(t, smtpAt(t, listener, "smtp://mail.operator.example").Check(t.Context()), "certificate")
}

func TestAMailServerThatRefusesOrStallsIsHungUpOn(t *testing.T) {
	for name, misbehave := range map[string]func(net.Conn, context.CancelFunc){
		"it offers no login":              func(conn net.Conn, _ context.CancelFunc) { _, _ = io.WriteString(conn, "220 hello\r\n250 hello\r\n") },
		"it is silent, and Hooklog stops": func(_ net.Conn, stop context.CancelFunc) { stop() },
	} {
		t.Run(name, func(t *testing.T) {
			listener := listenForMail(t)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			s, failed := smtpAt(t, listener, "smtp://user:password@localhost"), make(chan error, 1)
			go func() { failed <- s.Check(ctx) }()
			conn, err := listener.Accept()
			require.NoError(t, err)
			defer conn.Close()

			misbehave(conn, stop)

			require.NoError(t, conn.SetDeadline(time.Now().Add(mailTimeout/6)))
			_, err = io.ReadAll(conn)
			require.NoError(t, err, "the connection was left open")
			assert.Error(t, <-failed)
		})
	}
}

// idleSession is for a client that sends no mail.
type idleSession struct{ smtp.Session }

func (idleSession) Reset() {}

func (idleSession) Logout() error { return nil }
