package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/schema"
	"github.com/hooklog/hooklog/store"
)

// databaseSettings are shared by the commands that use Postgres.
type databaseSettings struct {
	DatabaseURL       string `name:"database-url" env:"HOOKLOG_DATABASE_URL" placeholder:"URL" help:"Postgres 14 or newer."`
	DirectDatabaseURL string `name:"direct-database-url" env:"HOOKLOG_DIRECT_DATABASE_URL" placeholder:"URL" help:"Postgres itself, when the first URL is a transaction pooler."`
}

func (d databaseSettings) check() error {
	if d.DatabaseURL == "" {
		return errors.New("HOOKLOG_DATABASE_URL is required, such as postgres://user:password@host:5432/database; " +
			"to try Hooklog on a private Postgres, run: hooklog serve --dev, which keeps the URL in its folder's instance.json")
	}
	return nil
}

// connect is for the commands that migrate.
func (d databaseSettings) connect(ctx context.Context, log zerolog.Logger) (*store.Store, error) {
	if err := d.check(); err != nil {
		return nil, err
	}
	return store.Open(ctx, d.DatabaseURL, d.DirectDatabaseURL, log)
}

// open connects to a database that has this release's schema.
func (d databaseSettings) open(ctx context.Context, log zerolog.Logger) (*store.Store, error) {
	s, err := d.connect(ctx, log)
	if err != nil {
		return nil, err
	}
	if err := schema.Check(ctx, s.Reads); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// encryptionSettings are shared by the commands that use secrets.
type encryptionSettings struct {
	EncryptionKeys string `env:"HOOKLOG_ENCRYPTION_KEYS" placeholder:"KEYS" help:"Comma-separated base64 of 32 bytes. The first encrypts."`
}

func (e encryptionSettings) keyring() (*store.Keyring, error) {
	if e.EncryptionKeys == "" {
		return nil, errors.New("HOOKLOG_ENCRYPTION_KEYS is required; make one with: openssl rand -base64 32")
	}
	keyring, err := store.ParseKeyring(e.EncryptionKeys)
	if err != nil {
		return nil, fmt.Errorf("HOOKLOG_ENCRYPTION_KEYS: %w", err)
	}
	return keyring, nil
}
