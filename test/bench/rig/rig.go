// Package rig is the kit that scenarios are written with. A Rig is one sender on a fresh Postgres,
// with a publisher before it and a receiver behind it, all on loopback.
package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/hooklog/hooklog/test/pgtest"
)

// Setup is what a scenario needs to be different before anything starts.
type Setup struct {
	Postgres    map[string]string // server settings
	TLS         bool              // the receiver speaks HTTPS
	AnswerAfter time.Duration     // the receiver waits this long before it answers
}

// Rig is the running parts of one trial.
type Rig struct {
	Sender   *Sender
	Receiver *Receiver
	DB       *pgxpool.Pool // the sender's database, as the server's admin

	application *pgxpool.Pool // the same, as its owner, who is no superuser

	dir     string
	env     []string
	rootKey string
	process *process
	api     *apiClient
	ledger  *ledger
	orgs    int // how many were created
}

// Run builds a rig, hands it to use, and takes it all down again. Nothing is shared between two
// rigs, so no trial pays for the vacuum or the checkpoint of another.
func Run(ctx context.Context, sender *Sender, setup Setup, use func(*Rig) error) (err error) {
	r := &Rig{Sender: sender, ledger: &ledger{}}
	if r.dir, err = os.MkdirTemp("", "hooklog-bench-trial-"); err != nil {
		return fmt.Errorf("make the trial's folder: %w", err)
	}
	defer os.RemoveAll(r.dir)

	postgres, err := pgtest.Start(ctx, setup.Postgres)
	if err != nil {
		return fmt.Errorf("start Postgres: %w", err)
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	databaseURL, err := postgres.CreateDatabase(ctx)
	if err != nil {
		return fmt.Errorf("create the database: %w", err)
	}
	adminURL, err := postgres.AdminURL(databaseURL)
	if err != nil {
		return fmt.Errorf("address the database as its admin: %w", err)
	}
	if r.DB, err = pgxpool.New(ctx, adminURL); err != nil {
		return fmt.Errorf("connect as the admin: %w", err)
	}
	defer r.DB.Close()
	if r.application, err = connectApplication(ctx, databaseURL); err != nil {
		return err
	}
	defer r.application.Close()

	if r.Receiver, err = startReceiver(r.ledger, setup, r.dir); err != nil {
		return err
	}
	defer r.Receiver.close()

	if err := r.configure(databaseURL); err != nil {
		return err
	}
	defer r.StopSender()
	if err := r.operate(ctx, use); err != nil {
		return fmt.Errorf("%w\nthe end of the sender's log:\n%s", err, logTail(r.logPath()))
	}
	return nil
}

func (r *Rig) operate(ctx context.Context, use func(*Rig) error) error {
	if err := r.StartSender(ctx); err != nil {
		return err
	}
	if err := r.api.switchToIssuedKey(); err != nil {
		return err
	}
	return use(r)
}

// Sleep waits for the duration, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func listenOnLoopback() (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback: %w", err)
	}
	return listener, nil
}
