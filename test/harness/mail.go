package harness

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"mime/quotedprintable"
	"net"
	"net/mail"
	"strings"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"
)

// MailFrom is the sender in a MailServer's settings.
const MailFrom = "webhooks@operator.example"

// MailSecurity is how a MailServer protects its connections.
type MailSecurity int

// With either kind of TLS the server takes mail only after a login, and a login only over TLS.
const (
	PlainMail MailSecurity = iota
	StartTLSMail
	TLSMail
)

// The password has the characters that a URL must escape.
const mailUser, mailPassword, mailUserInfo = "hooklog", "p@ss/w:rd", "hooklog:p%40ss%2Fw%3Ard@"

// Email is a message as its recipient sees it.
type Email struct {
	Header mail.Header
	Body   string
}

// MailServer is a real SMTP server on loopback.
type MailServer struct {
	URL string

	t        testing.TB
	security MailSecurity

	mu       sync.Mutex
	inboxes  map[string][]Email
	refusals map[string]int // an SMTP code, by recipient
	refused  map[string]int
}

// NewMailServer starts a server whose certificate the cluster's nodes trust.
func (c *Cluster) NewMailServer(security MailSecurity) *MailServer {
	c.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	m := &MailServer{t: c.t, security: security, inboxes: map[string][]Email{}, refusals: map[string]int{}, refused: map[string]int{}}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{server: m}, nil }))
	server.ErrorLog = log.New(io.Discard, "", 0)

	config := &tls.Config{Certificates: []tls.Certificate{c.certificate}}
	switch address := listener.Addr().String(); security {
	case PlainMail:
		m.URL = "smtp://" + address
	case StartTLSMail:
		m.URL, server.TLSConfig = "smtp://"+mailUserInfo+address, config
	case TLSMail:
		m.URL, listener = "smtps://"+mailUserInfo+address, tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }()
	c.owner.Cleanup(func() { _ = server.Close() })
	return m
}

// Env is the settings of a node that sends through the server.
func (m *MailServer) Env() Env {
	return Env{"HOOKLOG_SMTP_URL": m.URL, "HOOKLOG_MAIL_FROM": "Operator <" + MailFrom + ">"}
}

// Refuse answers a recipient with an SMTP code from now on. Zero accepts them again.
func (m *MailServer) Refuse(recipient string, code int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals[recipient] = code
}

// Refused counts the times that a recipient was turned away.
func (m *MailServer) Refused(recipient string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.refused[recipient]
}

// Inbox returns what a recipient has been sent so far.
func (m *MailServer) Inbox(recipient string) []Email {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inboxes[recipient]
}

// Wait waits until a recipient has at least count emails, and returns them all.
func (m *MailServer) Wait(recipient string, count int) []Email {
	m.t.Helper()
	WaitFor(m.t, "email to "+recipient, func() bool { return len(m.Inbox(recipient)) >= count })
	return m.Inbox(recipient)
}

type mailSession struct {
	server     *MailServer
	loggedIn   bool
	recipients []string
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.loggedIn = user == mailUser && password == mailPassword; !s.loggedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if s.server.security != PlainMail && !s.loggedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *mailSession) Rcpt(recipient string, _ *smtp.RcptOptions) error {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if code := s.server.refusals[recipient]; code != 0 {
		s.server.refused[recipient]++
		return &smtp.SMTPError{Code: code, Message: "not for this mailbox"}
	}
	s.recipients = append(s.recipients, recipient)
	return nil
}

func (s *mailSession) Data(data io.Reader) error {
	message, err := mail.ReadMessage(data)
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if _, err := body.ReadFrom(quotedprintable.NewReader(message.Body)); err != nil {
		return err
	}
	email := Email{Header: message.Header, Body: strings.ReplaceAll(body.String(), "\r\n", "\n")}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	for _, recipient := range s.recipients {
		s.server.inboxes[recipient] = append(s.server.inboxes[recipient], email)
	}
	return nil
}

func (s *mailSession) Reset() { s.recipients = nil }

func (s *mailSession) Logout() error { return nil }
