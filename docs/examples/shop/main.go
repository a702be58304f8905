// Command shop is an application with tables of its own. Each change to an order
// emits an event in the same transaction, so the two can never disagree.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"

	hooklog "github.com/hooklog/hooklog/sdk/go"
)

const tables = `
	CREATE SCHEMA shop;
	CREATE TABLE shop.stock (item text PRIMARY KEY, remaining integer NOT NULL CHECK (remaining >= 0));
	CREATE TABLE shop.orders (
		id       text PRIMARY KEY,
		customer text NOT NULL,
		item     text NOT NULL REFERENCES shop.stock,
		status   text NOT NULL DEFAULT 'placed',
		version  integer NOT NULL DEFAULT 1
	);
	INSERT INTO shop.stock VALUES ('teapot', 2)`

type order struct {
	ID       string `json:"id"`
	Customer string `json:"-"` // the org, which the event names anyway
	Item     string `json:"item"`
	Status   string `json:"status"`
	Version  int    `json:"version"`
}

func main() {
	ctx := context.Background()
	db, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err == nil {
		defer db.Close(ctx)
		err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return run(ctx, tx, os.Args[1:]) })
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, tx pgx.Tx, args []string) error {
	switch {
	case len(args) == 1 && args[0] == "setup":
		_, err := tx.Exec(ctx, tables)
		return err
	case len(args) == 4 && args[0] == "place":
		return place(ctx, tx, args[1], args[2], args[3])
	case len(args) == 2 && args[0] == "ship":
		return change(ctx, tx, `UPDATE shop.orders SET status = 'shipped', version = version + 1 WHERE id = $1 RETURNING *`, args[1])
	default:
		return errors.New("usage: shop setup | shop place ORDER CUSTOMER ITEM | shop ship ORDER")
	}
}

func place(ctx context.Context, tx pgx.Tx, id, customer, item string) error {
	if err := change(ctx, tx, `INSERT INTO shop.orders (id, customer, item) VALUES ($1, $2, $3) RETURNING *`, id, customer, item); err != nil {
		return err
	}
	// If none is left, this fails, and the rollback takes the event with the order.
	if _, err := tx.Exec(ctx, `UPDATE shop.stock SET remaining = remaining - 1 WHERE item = $1`, item); err != nil {
		return fmt.Errorf("reserve a %s: %w", item, err)
	}
	return nil
}

// change runs a statement that returns an order, and tells the order's customer.
func change(ctx context.Context, tx pgx.Tx, statement string, args ...any) error {
	rows, _ := tx.Query(ctx, statement, args...) // collecting the row reports any error
	changed, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByName[order])
	if err != nil {
		return fmt.Errorf("change the order: %w", err)
	}
	_, err = hooklog.Emit(ctx, tx, hooklog.Test, hooklog.Draft{Org: changed.Customer, Type: "order." + changed.Status, Data: changed})
	return err
}
