package rig

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Route is a way to publish one event. It returns once the event is accepted.
type Route func(ctx context.Context, r *Rig, org *Org, data []byte) error

// ViaREST posts the event to the sender's API.
func ViaREST(_ context.Context, r *Rig, org *Org, data []byte) error {
	return r.api.publish(org.name, data)
}

// ViaSQL publishes the event inside an application's transaction.
func ViaSQL(ctx context.Context, r *Rig, org *Org, data []byte) error {
	return r.placeOrder(ctx, org, data, r.Sender.emit)
}

// ViaPlainInsert is ViaSQL with an ordinary insert of the payload in the place of publishing.
// No sender hears of the event, so its org must have no endpoints.
func ViaPlainInsert(ctx context.Context, r *Rig, org *Org, data []byte) error {
	return r.placeOrder(ctx, org, data, insertNote)
}

// placeOrder is the application's transaction: a row of its own, then the event.
func (r *Rig) placeOrder(ctx context.Context, org *Org, data []byte, emit emitFunc) error {
	return pgx.BeginFunc(ctx, r.application, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `INSERT INTO app_orders (customer) VALUES ($1)`, org.name); err != nil {
			return fmt.Errorf("insert the order: %w", err)
		}
		if err := emit(ctx, tx, org, data); err != nil {
			return fmt.Errorf("emit: %w", err)
		}
		return nil
	})
}

func insertNote(ctx context.Context, tx pgx.Tx, org *Org, data []byte) error {
	_, err := tx.Exec(ctx, `INSERT INTO app_notes (customer, body) VALUES ($1, $2)`, org.name, data)
	return err
}

// connectApplication opens a pool with room for every publisher, and creates the application's tables.
func connectApplication(ctx context.Context, databaseURL string) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return nil, fmt.Errorf("parse the database URL: %w", err)
	}
	config.MaxConns = Publishers
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect as the application: %w", err)
	}
	_, err = pool.Exec(ctx, `
		CREATE TABLE app_orders (id bigserial PRIMARY KEY, customer text NOT NULL, at timestamptz DEFAULT now());
		CREATE TABLE app_notes (id bigserial PRIMARY KEY, customer text NOT NULL, body text NOT NULL)`)
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("create the application's tables: %w", err)
	}
	return pool, nil
}
