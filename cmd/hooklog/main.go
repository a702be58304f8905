// Command hooklog is the webhook service, and the commands that look after it.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
	"golang.org/x/term"

	"github.com/hooklog/hooklog/cmd/internal/cli"
)

type commands struct {
	Serve     serveCommand     `cmd:"" help:"Run the service."`
	Migrate   migrateCommand   `cmd:"" help:"Create or upgrade Hooklog's schemas in a database."`
	Rebuild   rebuildCommand   `cmd:"" help:"Recreate the projections from the log."`
	Prune     pruneCommand     `cmd:"" help:"Remove what is older than HOOKLOG_RETENTION_DAYS now. Nodes do so every hour."`
	Reencrypt reencryptCommand `cmd:"" help:"Move every secret to the first of HOOKLOG_ENCRYPTION_KEYS."`
	Doctor    doctorCommand    `cmd:"" help:"Check the settings, the database and the mail server, and say how to mend them."`
	Version   versionCommand   `cmd:"" help:"Print the version."`

	cli.Commands
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once

	tidyEnvironment()
	command := kong.Parse(new(commands),
		kong.Name("hooklog"), kong.Description("Send webhooks from Postgres."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}), kong.Exit(exit),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(newLogger()),
	)
	command.FatalIfErrorf(cli.Explain(command.Run()))
}

// exit gives a mistake on the command line the usual status, in place of kong's own.
func exit(status int) {
	const kongUsage, usage = 80, 2
	if status == kongUsage {
		status = usage
	}
	os.Exit(status)
}

// tidyEnvironment reads settings as env files leave them: with a stray space or
// carriage return, or empty for unset.
func tidyEnvironment() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "HOOKLOG_") {
			continue
		}
		if value = strings.TrimSpace(value); value == "" {
			_ = os.Unsetenv(name)
		} else {
			_ = os.Setenv(name, value)
		}
	}
}

func newLogger() zerolog.Logger {
	zerolog.TimeFieldFormat = time.RFC3339Nano
	zerolog.TimestampFunc = func() time.Time { return time.Now().UTC() }
	log := zerolog.New(os.Stderr).With().Timestamp().Logger()
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return log.Output(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly})
	}
	return log
}
