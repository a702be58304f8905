package reference

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// ServeRiver runs the sender that a Go team would build on River: an event row and one job for
// each endpoint in one transaction, with the outcome recorded on the job.
func ServeRiver(ctx context.Context, address, databaseURL string, tuning RiverTuning) error {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return fmt.Errorf("parse the database URL: %w", err)
	}
	config.MaxConns = int32(tuning.Connections)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	defer pool.Close()
	if err := migrate(ctx, pool); err != nil {
		return err
	}

	endpoints := newDirectory()
	workers := river.NewWorkers()
	river.AddWorker(workers, &deliveryWorker{pool: pool, endpoints: endpoints})
	jobs, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		FetchCooldown:     tuning.Cooldown,
		FetchPollInterval: tuning.Poll,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: tuning.Workers}},
		Workers:           workers,
	})
	if err != nil {
		return fmt.Errorf("configure River: %w", err)
	}
	if err := jobs.Start(ctx); err != nil {
		return fmt.Errorf("start River: %w", err)
	}

	outbox := Outbox{jobs, tuning.InlineBytes}
	commit := func(ctx context.Context, event Event, endpointIDs []string) error {
		return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return outbox.Add(ctx, tx, event, endpointIDs) })
	}
	return api{endpoints, commit}.serve(ctx, address)
}

func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return fmt.Errorf("load River's migrations: %w", err)
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return fmt.Errorf("apply River's migrations: %w", err)
	}
	_, err = pool.Exec(ctx, `CREATE TABLE IF NOT EXISTS events (
		id text COLLATE "C" PRIMARY KEY, org text NOT NULL, body bytea NOT NULL)`)
	if err != nil {
		return fmt.Errorf("create the events table: %w", err)
	}
	return nil
}
