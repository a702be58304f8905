package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var storage = scenario{
	name:    "storage",
	about:   "bytes for each 1 KiB event and each delivery, and the rates of a rebuild and of a prune",
	senders: durableSenders,
	length:  2 * time.Second, // left to the sender to record its last attempts
	measure: measureStorage,
}

// footprint is bytes in tables with their indexes, and bytes of WAL written.
type footprint struct{ table, wal float64 }

func measureStorage(ctx context.Context, t trial) ([]figure, error) {
	const fanOut = 10
	events := t.scaled(20_000)

	// Events that go nowhere give the cost of an event; what fan-out adds is that of deliveries.
	bare, err := growthPerEvent(ctx, t, events, 0)
	if err != nil {
		return nil, err
	}
	delivered, err := growthPerEvent(ctx, t, events, fanOut)
	if err != nil {
		return nil, err
	}
	figures := []figure{
		{name: "table bytes/event", value: bare.table},
		{name: "table bytes/delivery", value: (delivered.table - bare.table) / fanOut},
		{name: "WAL bytes/event", value: bare.wal},
		{name: "WAL bytes/delivery", value: (delivered.wal - bare.wal) / fanOut},
	}
	if t.Sender.Name != rig.Hooklog {
		return figures, nil
	}

	t.StopSender()
	start := time.Now()
	if err := t.Command(ctx, "rebuild"); err != nil {
		return nil, err
	}
	facts := 2*events + fanOut*events
	figures = append(figures, figure{name: "events and attempts rebuilt/s", value: float64(facts) / time.Since(start).Seconds()})

	took, err := pruneEverything(ctx, t)
	return append(figures, figure{name: "events and attempts pruned/s", value: float64(facts) / took.Seconds()}), err
}

// pruneEverything times a prune with the database's clock set past retention.
func pruneEverything(ctx context.Context, t trial) (time.Duration, error) {
	_, err := t.DB.Exec(ctx, `CREATE OR REPLACE FUNCTION hooklog.clock() RETURNS bigint LANGUAGE sql VOLATILE
		RETURN (date_part('epoch', clock_timestamp() + interval '40 days') * 1000000)::bigint`)
	if err != nil {
		return 0, fmt.Errorf("set the clock ahead: %w", err)
	}
	start := time.Now()
	if err := t.Command(ctx, "prune"); err != nil {
		return 0, err
	}
	took := time.Since(start)

	var left int
	err = t.DB.QueryRow(ctx, `SELECT (SELECT count(*) FROM hooklog.events) + (SELECT count(*) FROM hooklog.attempts)`).Scan(&left)
	if err == nil && left > 0 {
		err = fmt.Errorf("prune left %d events and attempts", left)
	}
	return took, err
}

func growthPerEvent(ctx context.Context, t trial, events, endpoints int) (footprint, error) {
	orgs, err := t.CreateOrgs(ctx, 1, endpoints)
	if err != nil {
		return footprint{}, err
	}
	before, err := readFootprint(ctx, t)
	if err != nil {
		return footprint{}, err
	}
	if _, err := t.Drive(ctx, rig.Load{Orgs: orgs, Events: events}); err != nil {
		return footprint{}, err
	}
	if err := rig.Sleep(ctx, t.length); err != nil {
		return footprint{}, err
	}
	after, err := readFootprint(ctx, t)
	if err != nil {
		return footprint{}, err
	}
	return footprint{(after.table - before.table) / float64(events), (after.wal - before.wal) / float64(events)}, nil
}

// readFootprint vacuums first, so that the figures do not depend on when autovacuum last came by.
func readFootprint(ctx context.Context, t trial) (f footprint, err error) {
	if _, err := t.DB.Exec(ctx, `VACUUM`); err != nil {
		return f, fmt.Errorf("vacuum: %w", err)
	}
	err = t.DB.QueryRow(ctx, `SELECT pg_database_size(current_database()), pg_current_wal_insert_lsn() - '0/0'`).
		Scan(&f.table, &f.wal)
	if err != nil {
		return f, fmt.Errorf("read the database's size: %w", err)
	}
	return f, nil
}
