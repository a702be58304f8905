package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/schema"
)

type migrateCommand struct {
	databaseSettings
	Print bool  `help:"Write the SQL to standard output, for your own migration tool. Needs no database."`
	After int64 `placeholder:"VERSION" help:"With --print, only what follows this version: SELECT max(version_id) FROM hooklog.migrations."`
}

func (c *migrateCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if c.Print {
		return schema.Print(os.Stdout, c.After)
	}
	if c.After != 0 {
		return errors.New("--after needs --print: without it, migrate applies all that the database lacks")
	}
	s, err := c.connect(ctx, log)
	if err != nil {
		return err
	}
	defer s.Close()
	applied, err := schema.Migrate(ctx, s.DirectConfig())
	if err == nil {
		fmt.Printf("The schema is up to date: %d migrations applied.\n", applied)
	}
	return err
}
