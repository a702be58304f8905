package dispatch

import (
	"context"
	"net"
	netmail "net/mail"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/wneessen/go-mail"
)

func TestAMailServerWithoutTLSIsUsedOnlyOnLoopbackOrWhenAsked(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return idleSession{}, nil }))
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })

	check := func(url string) error {
		s, err := NewSMTP(url, &netmail.Address{Address: "webhooks@operator.example"})
		require.NoError(t, err)
		s.options = append(s.options, mail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("tcp", listener.Addr().String()) // whatever the name
		}))
		return s.Check(t.Context())
	}

	assert.ErrorContains(t, check("smtp://mail.operator.example"), "STARTTLS")
	assert.NoError(t, check("smtp://mail.operator.example?starttls=off"))
	assert.NoError(t, check("smtp://localhost"))
	assert.ErrorContains(t, check("smtp://user:password@localhost"), "AUTH")
}

// idleSession is for a client that sends no mail.
type idleSession struct{ smtp.Session }

func (idleSession) Reset() {}

func (idleSession) Logout() error { return nil }
