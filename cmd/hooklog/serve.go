package main

import (
	"context"
	"fmt"
	"net"

	"github.com/rs/zerolog"
)

type serveCommand struct {
	settings
	Dev     bool   `help:"Run on a private Postgres, with generated keys, on loopback only."`
	DataDir string `env:"HOOKLOG_DATA_DIR" placeholder:"DIR" help:"Where --dev keeps its data and keys."`
}

func (c *serveCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if c.Dev {
		return c.runDev(ctx, log)
	}
	return c.serve(ctx, log, func(*node) error { return nil })
}

// serve runs a node until ctx ends. ready is called just before it takes requests.
func (c *serveCommand) serve(ctx context.Context, log zerolog.Logger, ready func(*node) error) error {
	if err := c.check(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("HOOKLOG_LISTEN: %w", err)
	}
	defer listener.Close()

	n, err := newNode(ctx, &c.settings, c.Dev, listener, log)
	if err != nil {
		return err
	}
	if err := ready(n); err != nil {
		return err
	}
	return n.run(ctx)
}
