package cli

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/domain/signature"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

type listenCommand struct {
	ForwardTo    target   `short:"f" placeholder:"URL" help:"The local app, such as localhost:3000/hooks. Without it, events are only printed."`
	Events       patterns `aliases:"types" placeholder:"TYPE,…" help:"Types or families, such as invoice.*."`
	Since        moment   `placeholder:"TIME" help:"First catch up from this time: 2h, 7d, a date or RFC 3339."`
	Header       []string `short:"H" sep:"none" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more."`
	HeaderPrefix string   `env:"HOOKLOG_HEADER_PREFIX" default:"Hooklog" help:"Starts the names of the headers, as on the server."`
	Secret       string   `help:"Sign with this secret, not the one derived from the key."`
	PrintJSON    bool     `help:"Print each event whole."`
	PrintSecret  bool     `help:"Print the signing secret, and exit."`

	connection `group:"Connection"`
}

func (listenCommand) Help() string {
	return `It needs no endpoint and no public address. It reconnects and catches up by itself, and waits while the app restarts.

Examples:

  hooklog listen --forward-to localhost:3000/hooks
  hooklog listen --forward-to localhost:3000/hooks --events 'invoice.*' --since 2h
  export WEBHOOK_SECRET=$(hooklog listen --print-secret)`
}

func (c *listenCommand) Run(ctx context.Context) error {
	client, err := c.client()
	if err != nil {
		return err
	}
	secret, err := domain.NewSecret(cmp.Or(c.Secret, derivedSecret(client)))
	if err != nil {
		return err
	}
	if c.PrintSecret {
		_, err := fmt.Println(secret.Value)
		return err
	}
	forwarder, err := c.newForwarder(secret.Value)
	if err != nil {
		return err
	}

	for event, err := range client.Stream(ctx, c.streamOptions(client, secret.Value)) {
		if err == nil {
			err = c.handle(ctx, forwarder, event)
		}
		if err != nil && ctx.Err() == nil { // Ctrl-C is how it is meant to end
			return err
		}
	}
	return nil
}

// derivedSecret is the same on every run and machine with nothing stored, and tells nothing of the key.
func derivedSecret(client *hooklog.Client) string {
	mac := hmac.New(sha256.New, []byte(client.Key))
	mac.Write([]byte("hooklog listen " + client.Mode))
	return signature.SecretPrefix + base64.StdEncoding.EncodeToString(mac.Sum(nil)[:24])
}

// streamOptions report each change of the link once, however many tries it takes.
func (c *listenCommand) streamOptions(client *hooklog.Client, secret string) hooklog.StreamOptions {
	var ready, down bool
	return hooklog.StreamOptions{
		Types: c.Events, Since: c.Since.at,
		OnConnect: func() {
			if !ready {
				note("Ready: listening in %s mode. The signing secret is %s", client.Mode, secret)
			} else if down {
				note("Reconnected, and catching up.")
			}
			ready, down = true, false
		},
		OnDisconnect: func(err error) {
			if !down {
				note("No connection to Hooklog (%v). Reconnecting…", err)
			}
			down = true
		},
	}
}

func (c *listenCommand) handle(ctx context.Context, forwarder *forwarder, event hooklog.Event) error {
	if c.PrintJSON || c.JSON && forwarder == nil {
		if err := printJSON(event.Raw); err != nil || forwarder == nil {
			return err
		}
	}
	report := fmt.Sprintf("%s  %s  %s", time.Now().Format(time.TimeOnly), event.ID, event.Type)
	if forwarder != nil {
		result := forwarder.forward(ctx, event)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c.JSON {
			return printJSON(result)
		}
		report += "  " + result.String()
	}
	out := os.Stdout
	if c.PrintJSON { // which keeps standard output to itself
		out = os.Stderr
	}
	_, err := fmt.Fprintln(out, plain(report))
	return err
}

// newForwarder is nil if there is nowhere to forward to.
func (c *listenCommand) newForwarder(secret string) (*forwarder, error) {
	if c.ForwardTo == "" {
		return nil, nil
	}
	header, err := parseHeaders(c.Header)
	if err != nil {
		return nil, err
	}
	names := domain.NewHeaderNames(strings.TrimSuffix(c.HeaderPrefix, "-"))
	if !httpguts.ValidHeaderFieldName(names.Signature) {
		return nil, errors.New("--header-prefix must be letters, digits and dashes, such as Acme")
	}
	return &forwarder{url: string(c.ForwardTo), secret: secret, names: names, header: header}, nil
}
