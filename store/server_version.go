package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const oldestPostgres = 14

// checkServerVersion spares the operator a syntax error from the middle of a migration.
func checkServerVersion(ctx context.Context, conn *pgx.Conn) error {
	var major int
	if err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000`, pgx.QueryExecModeExec).Scan(&major); err != nil {
		return err
	}
	if major < oldestPostgres {
		return fmt.Errorf("this is Postgres %d, and Hooklog needs %d or newer: upgrade the server, or use another", major, oldestPostgres)
	}
	return nil
}
