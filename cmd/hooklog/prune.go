package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

type pruneCommand struct {
	databaseSettings
	RetentionDays *int `env:"HOOKLOG_RETENTION_DAYS" placeholder:"DAYS" help:"How many days to keep. By default, as many as the nodes keep."`
}

func checkRetentionDays(days int) error {
	if days < 1 || days > domain.MaxRetentionDays {
		return fmt.Errorf("HOOKLOG_RETENTION_DAYS must be from 1 to %d", domain.MaxRetentionDays)
	}
	return nil
}

func (c *pruneCommand) Run(ctx context.Context, log zerolog.Logger) error {
	var days int
	if c.RetentionDays != nil {
		days = *c.RetentionDays
		if err := checkRetentionDays(days); err != nil {
			return err
		}
	}
	s, err := c.open(ctx, log)
	if err != nil {
		return err
	}
	defer s.Close()
	ledger, err := projections.Open(ctx, s)
	if err != nil {
		return err
	}
	report, err := ledger.Prune(ctx, days)
	if err != nil {
		return err
	}
	fmt.Printf("Pruned the log before %s: %d partitions dropped, %d rows deleted, %d deliveries expired, %d events kept because they are still owed.\n",
		report.Horizon.Time().Format(time.DateOnly), report.Partitions, report.Rows, report.Expired, report.Kept)
	return nil
}
