package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/cmd/internal/local"
	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/cmd/privatepg"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/store"
)

// runDev serves on a private Postgres, with keys that it makes once and keeps.
func (c *serveCommand) runDev(ctx context.Context, log zerolog.Logger) (err error) {
	if !isLoopback(c.Listen) {
		return errors.New("HOOKLOG_LISTEN must be a loopback address with --dev, such as 127.0.0.1:8484")
	}
	if c.MetricsListen != "" && !isLoopback(c.MetricsListen) {
		return errors.New("HOOKLOG_METRICS_LISTEN must be a loopback address with --dev, such as 127.0.0.1:9484")
	}
	if c.DatabaseURL != "" {
		log.Warn().Msg("--dev uses its private Postgres, not HOOKLOG_DATABASE_URL")
	}
	dir, err := local.Dir(c.DataDir)
	if err != nil {
		return err
	}
	postgres, err := privatepg.Start(ctx, privatepg.Config{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()

	instance, err := local.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		instance = local.Instance{RootKey: "root_" + strings.ToLower(rand.Text()), EncryptionKey: store.NewEncryptionKey()}
		err = instance.Save(dir)
	}
	if err != nil {
		return err
	}
	c.DatabaseURL, c.DirectDatabaseURL, c.EncryptionKeys = postgres.URL(), "", instance.EncryptionKey
	c.RootKey = strings.TrimPrefix(c.RootKey+","+instance.RootKey, ",")

	return c.serve(ctx, log, func(n *node) error {
		if _, err := n.service.Authenticate(ctx, instance.Key); err != nil { // a first start, or it was revoked
			key, err := n.service.CreateKey(ctx, service.RootCaller(),
				service.KeyParams{Org: local.Org, Mode: domain.Test, Role: domain.Owner, Name: "serve --dev"})
			if err != nil {
				return err
			}
			instance.Key = key.Key
		}
		instance.URL, instance.DatabaseURL = n.publicURL, postgres.URL()
		if err := instance.Save(dir); err != nil {
			return err
		}
		link, err := n.service.CreateOperatorLink(ctx, instance.RootKey)
		if err != nil {
			return err
		}
		fmt.Printf(welcome, instance.URL, instance.Key, dir, link.URL+"&next="+service.DashboardPath+"/@"+local.Org+"/test/overview")
		return nil
	})
}

func isLoopback(listen string) bool {
	address, err := net.ResolveTCPAddr("tcp", listen)
	return err == nil && address.IP.IsLoopback()
}

const welcome = `
Hooklog is running at %[1]s
Key for the org "default" (test mode, owner): %[2]s
Data, root key and database URL are in %[3]s

Open the dashboard (this link works once, for 5 minutes; the root key always does):

%[4]s

Publish an event:

curl %[1]s/v1/events -H 'Authorization: Bearer %[2]s' -d '{"type":"invoice.paid","data":{"id":"in_1"}}'

`
