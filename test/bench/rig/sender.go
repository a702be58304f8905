package rig

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/hooklog/hooklog/test/bench/reference"
)

// The names of the senders.
const (
	Hooklog = "hooklog"
	River   = "river"
	Ceiling = "ceiling"
)

// Sender is a built program that takes events and sends webhooks.
type Sender struct {
	Name   string
	binary string
	args   []string
	emit   emitFunc // nil for the ceiling, which has no database
}

// emitFunc publishes an event inside an application's transaction.
type emitFunc func(ctx context.Context, tx pgx.Tx, org *Org, data []byte) error

// Build compiles the named sender from the checkout into dir.
func Build(ctx context.Context, name, dir string, tuning reference.RiverTuning) (*Sender, error) {
	// Hooklog builds in its own module, so that it gets the library versions that users get.
	const (
		hooklogModule = "../.."
		benchModule   = "."
	)
	sender := &Sender{Name: name, binary: filepath.Join(dir, name)}
	switch name {
	case Hooklog:
		sender.args, sender.emit = []string{"serve"}, emitToHooklog
		return sender, goBuild(ctx, hooklogModule, "./cmd/hooklog", sender.binary)
	case River:
		outbox, err := reference.NewOutbox(tuning)
		if err != nil {
			return nil, err
		}
		sender.args, sender.emit = tuning.Args(), emitToRiver(outbox)
		fallthrough
	case Ceiling:
		sender.args = append(sender.args, name)
		return sender, goBuild(ctx, benchModule, "./reference/serve", sender.binary)
	default:
		return nil, fmt.Errorf("unknown sender %q", name)
	}
}

func goBuild(ctx context.Context, module, pkg, binary string) error {
	output, err := exec.CommandContext(ctx, "go", "-C", module, "build", "-o", binary, pkg).CombinedOutput()
	if err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return nil
}

func emitToHooklog(ctx context.Context, tx pgx.Tx, org *Org, data []byte) error {
	_, err := tx.Exec(ctx, `SELECT hooklog.emit($1, 'test', $2, $3::text)`, org.name, eventType, data)
	return err
}

func emitToRiver(outbox reference.Outbox) emitFunc {
	return func(ctx context.Context, tx pgx.Tx, org *Org, data []byte) error {
		return outbox.Add(ctx, tx, reference.NewEvent(org.name, eventType, data), org.endpointIDs)
	}
}
