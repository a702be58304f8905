package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/cmd/internal/doctor"
)

type doctorCommand struct {
	settings
	Strict bool `help:"Fail on warnings too."`
}

func (c *doctorCommand) Run(ctx context.Context, cli *kong.Context) error {
	report := &doctor.Report{Out: os.Stdout}
	c.checkSettings(report, cli.Model)
	c.checkDatabase(ctx, report)
	report.Check(ctx, "smtp", c.checkSMTP)

	summary := fmt.Sprintf("problems: %d, warnings: %d", report.Problems, report.Warnings)
	if report.Problems > 0 || c.Strict && report.Warnings > 0 {
		return fmt.Errorf("the checks failed (%s)", summary)
	}
	fmt.Printf("\nThe checks passed (%s).\n", summary)
	return nil
}

func (c *doctorCommand) checkSettings(report *doctor.Report, app *kong.Application) {
	if err := c.check(); err != nil {
		for line := range strings.Lines(err.Error()) { // each names a variable and what it must be
			report.Add("settings", doctor.Problem("%s", line))
		}
	} else {
		report.Add("settings", doctor.Fine("all are valid"))
	}
	if host, _, err := net.SplitHostPort(c.Listen); err == nil && c.PublicURL == "" && (host == "" || net.ParseIP(host).IsUnspecified()) {
		report.Add("settings", doctor.Warning("portal links, emails and thin events will name localhost").
			Mend("set HOOKLOG_PUBLIC_URL to where your customers reach Hooklog"))
	}
	known := variables(app)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HOOKLOG_") && !slices.Contains(known, name) {
			report.Add("settings", doctor.Warning("%s is not a setting, and has no effect", name).Mend("check its spelling against: hooklog serve --help"))
		}
	}
}

// variables lists the environment variables that any command reads.
func variables(app *kong.Application) (names []string) {
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error { // nothing here fails
		if flag, ok := node.(*kong.Flag); ok {
			names = append(names, flag.Envs...)
		}
		return next(nil)
	})
	return names
}

func (c *doctorCommand) checkDatabase(ctx context.Context, report *doctor.Report) {
	if c.DatabaseURL == "" { // reported with the settings
		return
	}
	s, err := c.connect(ctx, zerolog.Nop())
	if err != nil {
		finding := doctor.Problem("%v", err) // all but a failure to connect say what to do
		if _, unreached := errors.AsType[*pgconn.ConnectError](err); unreached {
			finding = finding.Mend("name a running Postgres that this machine can reach, with the right user, password and database")
		}
		report.Add("database", finding)
		return
	}
	defer s.Close()
	keyring, _ := c.keyring() // reported with the settings
	report.CheckServer(ctx, s)
	report.CheckData(ctx, s, keyring)
}

func (c *doctorCommand) checkSMTP(ctx context.Context) (doctor.Finding, error) {
	server, _ := c.smtp() // reported with the settings
	if server == nil {
		return doctor.Warning("no mail server: admins get no email when an endpoint fails or is disabled").
			Mend("set HOOKLOG_SMTP_URL and HOOKLOG_MAIL_FROM"), nil
	}
	if err := server.Check(ctx); err != nil {
		return doctor.Problem("%v", err).
			Mend("check the host, port, user and password in HOOKLOG_SMTP_URL; smtp:// is for STARTTLS, and smtps:// for TLS from the start"), nil
	}
	return doctor.Fine("the mail server accepts this connection; nothing was sent"), nil
}
