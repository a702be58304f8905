package main

import (
	"errors"
	"fmt"
	"net/mail"
	"strings"

	"github.com/hooklog/hooklog/dispatch"
)

// mailSettings say how an org's admins are told of a failing endpoint.
type mailSettings struct {
	SMTPURL  string `name:"smtp-url" env:"HOOKLOG_SMTP_URL" placeholder:"URL" help:"The mail server, as smtp://user:password@host:587 or smtps://. Without it no email is sent."`
	MailFrom string `env:"HOOKLOG_MAIL_FROM" placeholder:"ADDRESS" help:"The sender of email, such as 'Acme <webhooks@example.com>'."`
}

// smtp is nil if no mail server is set up.
func (s *mailSettings) smtp() (*dispatch.SMTP, error) {
	url := strings.TrimSpace(s.SMTPURL)
	from, err := mail.ParseAddress(strings.TrimSpace(s.MailFrom))
	if err != nil && (url != "" || s.MailFrom != "") {
		return nil, errors.New("HOOKLOG_MAIL_FROM must be the address that email comes from, such as webhooks@example.com or Acme <webhooks@example.com>")
	}
	if url == "" {
		return nil, nil
	}
	server, err := dispatch.NewSMTP(url, from)
	if err != nil {
		return nil, fmt.Errorf("HOOKLOG_SMTP_URL %w", err)
	}
	return server, nil
}
