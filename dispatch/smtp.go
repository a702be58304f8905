package dispatch

import (
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/wneessen/go-mail"
)

// SMTP is the operator's mail server. Each use opens a connection of its own.
type SMTP struct {
	host    string
	options []mail.Option
	from    *netmail.Address
}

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
	s := &SMTP{host: address.Hostname(), from: from}
	port, security := 587, mail.WithTLSPolicy(mail.TLSMandatory)
	switch {
	case address.Scheme == "smtps" && address.RawQuery == "":
		port, security = 465, mail.WithSSL()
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
	s.options = []mail.Option{security, mail.WithPort(port)}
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
	client, err := mail.NewClient(s.host, s.options...)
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
	message.SetMessageIDWithValue(l.id + "@hooklog") // the same on every try, so that mailboxes can drop a repeat
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, l.body)
	if err := s.send(ctx, message); !message.IsDelivered() { // a failure to say goodbye is no reason to send it again
		return err
	}
	return nil
}
