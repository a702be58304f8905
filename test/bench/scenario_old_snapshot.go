package main

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var oldSnapshot = scenario{
	name:    "old-snapshot",
	about:   "full load while an open transaction keeps vacuum from removing anything",
	senders: durableSenders,
	length:  5 * time.Minute,
	measure: measureOldSnapshot,
}

func measureOldSnapshot(ctx context.Context, t trial) ([]figure, error) {
	var result rig.Result
	err := pgx.BeginTxFunc(ctx, t.DB, pgx.TxOptions{IsoLevel: pgx.RepeatableRead}, func(tx pgx.Tx) (err error) {
		// The first query takes the snapshot, not BEGIN.
		if _, err := tx.Exec(ctx, `SELECT 1`); err != nil {
			return fmt.Errorf("take the snapshot: %w", err)
		}
		result, err = t.measureOrgs(ctx, 1, 1, rig.Load{})
		return err
	})
	if err != nil {
		return nil, err
	}

	fifth := t.length / 5
	first := result.DeliveryRateBetween(0, fifth)
	last := result.DeliveryRateBetween(t.length-fifth, t.length)
	return []figure{
		{name: "last fifth/first fifth", value: last / first},
		{name: "deliveries/s, first fifth", value: first},
		{name: "deliveries/s, last fifth", value: last},
	}, nil
}
