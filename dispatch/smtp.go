package dispatch

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
)

// SMTP is the operator's mail server. Each use opens a connection of its own.
type SMTP struct {
	host    string
	options []mail.Option
	from    *netmail.Address
	dial    mail.DialContextFunc
}

const (
	// mailTimeout bounds the login, and then the sending. A server that scans a message before it
	// answers may take long, and giving up on it then would send the message again.
	mailTimeout = time.Minute
	// mailGrace lets a message that is on its way be answered while the node stops.
	mailGrace = 2 * time.Second
)

// errSMTPURL does not quote the URL, which holds a password.
var errSMTPURL = errors.New("must be a URL such as smtp://user:password@host:587 or smtps://user:password@host:465, " +
	"with special characters in the password percent-encoded; its only option is ?starttls=off")

// NewSMTP reads an smtp:// or smtps:// URL, and does not connect. The first kind
// insists on STARTTLS, unless the server is on loopback or the URL ends in ?starttls=off.
func NewSMTP(rawURL string, from *netmail.Address) (*SMTP, error) {
	address, err := url.Parse(rawURL)
	if err != nil || address.Hostname() == "" || address.Fragment != "" || address.Path != "" && address.Path != "/" {
		return nil, errSMTPURL
	}
	s := &SMTP{host: address.Hostname(), from: from, dial: new(net.Dialer).DialContext}
	// A relay on this machine usually has a self-signed certificate, and would be trusted with none.
	trust := &tls.Config{ServerName: s.host, InsecureSkipVerify: address.Scheme == "smtp" && isLoopback(s.host)}
	port, security := 587, mail.WithTLSPolicy(mail.TLSMandatory)
	switch {
	case address.Scheme == "smtps" && address.RawQuery == "":
		port, security, s.dial = 465, mail.WithSSL(), (&tls.Dialer{Config: trust}).DialContext
	case address.Scheme == "smtp" && address.RawQuery == "starttls=off":
		security = mail.WithTLSPolicy(mail.NoTLS)
	case address.Scheme != "smtp" || address.RawQuery != "":
		return nil, errSMTPURL
	case isLoopback(s.host):
		security = mail.WithTLSPolicy(mail.TLSOpportunistic)
	}
	if address.Port() != "" {
		port, _ = strconv.Atoi(address.Port()) // NewClient refuses one that is out of range
	}
	s.options = []mail.Option{security, mail.WithPort(port), mail.WithTLSConfig(trust), mail.WithTimeout(mailTimeout)}
	if password, _ := address.User.Password(); address.User.Username() != "" {
		// The policy above has already decided whether the connection must be encrypted.
		s.options = append(s.options, mail.WithUsername(address.User.Username()), mail.WithPassword(password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc, mail.SMTPAuthCramMD5))
	}
	if _, err := mail.NewClient(s.host, s.options...); err != nil {
		return nil, errSMTPURL
	}
	return s, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// Check connects, secures the connection and logs in, and sends nothing.
func (s *SMTP) Check(ctx context.Context) error { return s.send(ctx) }

func (s *SMTP) send(ctx context.Context, messages ...*mail.Msg) error {
	// go-mail heeds a context only while it dials, and leaves the connection open if the greeting or the login fails.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	dial := mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := s.dial(dialing, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { time.AfterFunc(mailGrace, func() { _ = conn.Close() }) })
		}
		return conn, err
	})
	client, err := mail.NewClient(s.host, append([]mail.Option{dial}, s.options...)...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, messages...)
	}
	if err != nil {
		return fmt.Errorf("mail server %s: %w", s.host, err)
	}
	return nil
}

// letter is a plain-text email to one person.
type letter struct {
	id, to, subject, body string
}

func (s *SMTP) post(ctx context.Context, l letter) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(s.from)
	message.ToMailAddress(&netmail.Address{Address: l.to})
	message.Subject(l.subject)
	// It is the same on every try, so that mailboxes can drop a repeat. Spam filters want a real domain in it.
	message.SetMessageIDWithValue(l.id + s.from.Address[strings.LastIndex(s.from.Address, "@"):])
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, l.body)
	if err := s.send(ctx, message); !message.IsDelivered() { // a failure to say goodbye is no reason to send it again
		return err
	}
	return nil
}
