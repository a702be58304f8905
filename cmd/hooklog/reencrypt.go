package main

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"
)

type reencryptCommand struct {
	databaseSettings
	encryptionSettings
}

func (c *reencryptCommand) Run(ctx context.Context, log zerolog.Logger) error {
	keyring, err := c.keyring()
	if err != nil {
		return err
	}
	s, err := c.open(ctx, log)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := keyring.Check(ctx, s.Work); err != nil {
		return err
	}
	moved, err := keyring.Rewrap(ctx, s.Work)
	if err == nil {
		fmt.Printf("Moved %d data keys. Only the first of HOOKLOG_ENCRYPTION_KEYS is needed now.\n", moved)
	}
	return err
}
