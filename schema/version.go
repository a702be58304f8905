package schema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"
)

// Check fails unless the database has just the migrations that this release has, and says what to do.
func Check(ctx context.Context, db *pgxpool.Pool) error {
	var started bool
	var current int64
	err := db.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL`, versionTable).Scan(&started)
	if err == nil && started {
		err = db.QueryRow(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&current)
	}
	if err != nil {
		return fmt.Errorf("read the schema's version, which takes the role that ran the migrations: %w", err)
	}
	files, _ := fs.Glob(migrations, "*.sql") // fails only on an invalid pattern
	latest, err := goose.NumericComponent(files[len(files)-1])
	switch {
	case err != nil:
		return err
	case current == 0:
		return errors.New("the database has no Hooklog schema: check that HOOKLOG_DATABASE_URL names the right one, or run: hooklog migrate")
	case current < latest:
		return fmt.Errorf("the database has schema version %d, but this hooklog needs %d: run: hooklog migrate", current, latest)
	case current > latest:
		return tooNew(current, latest)
	default:
		return nil
	}
}

func tooNew(current, latest int64) error {
	return fmt.Errorf("the database has schema version %d, but this hooklog knows only %d: run a newer release", current, latest)
}
