package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/projections"
)

type rebuildCommand struct {
	databaseSettings
	Check bool `help:"Change nothing, and fail if the projections differ from the log."`
}

func (c *rebuildCommand) Run(ctx context.Context, log zerolog.Logger) error {
	s, err := c.open(ctx, log)
	if err != nil {
		return err
	}
	defer s.Close()

	run := projections.Rebuild
	if c.Check {
		run = projections.Check
	}
	report, err := run(ctx, s)
	if err != nil {
		return err
	}
	for _, difference := range report.Differences {
		fmt.Printf("hooklog.%s: %d rows missing, %d rows that should not be there\n", difference.Table, difference.Missing, difference.Extra)
	}
	if c.Check && len(report.Differences) > 0 {
		return errors.New("the projections differ from the log: run hooklog rebuild to mend them")
	}
	fmt.Printf("The projections match the log: %d facts folded.\n", report.Facts)
	return nil
}
