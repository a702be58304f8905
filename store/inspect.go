package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"
)

// What the URLs lead to is not known yet, so nothing here is prepared: that would not pass a pooler.
const unprepared = pgx.QueryExecModeExec

const oldestPostgres = 14

// inspect refuses a database that Hooklog cannot work on, and reports which of
// the URLs lead to a pooler. direct is nil if there is only one.
func inspect(ctx context.Context, work, direct *pgx.ConnConfig) (workPooled, directPooled bool, err error) {
	first, workPooled, err := connectChecked(ctx, work)
	if err != nil {
		return false, false, fmt.Errorf("HOOKLOG_DATABASE_URL: %w", err)
	}
	defer first.Close(ctx)
	if direct == nil {
		return workPooled, workPooled, nil
	}
	second, directPooled, err := connectChecked(ctx, direct)
	if err == nil {
		defer second.Close(ctx)
		err = checkSameDatabase(ctx, first, second)
	}
	if err != nil {
		return false, false, fmt.Errorf("HOOKLOG_DIRECT_DATABASE_URL: %w", err)
	}
	return workPooled, directPooled, nil
}

// connectChecked tells a pooler by the process id, which it makes up at the start of a connection.
func connectChecked(ctx context.Context, config *pgx.ConnConfig) (conn *pgx.Conn, pooled bool, err error) {
	if conn, err = pgx.ConnectConfig(ctx, config); err != nil {
		return nil, false, err
	}
	var pid uint32
	var major int
	var encoding string
	err = conn.QueryRow(ctx, `SELECT pg_backend_pid(), current_setting('server_version_num')::integer / 10000, getdatabaseencoding()`, unprepared).
		Scan(&pid, &major, &encoding)
	switch {
	case err != nil:
	case major < oldestPostgres:
		err = fmt.Errorf("this is Postgres %d, and Hooklog needs %d or newer: upgrade the server, or use another", major, oldestPostgres)
	case encoding != "UTF8" && encoding != "SQL_ASCII": // which stores any bytes
		err = fmt.Errorf("this database's encoding is %s, which cannot hold all the text that customers and receivers send: "+
			"use one made with CREATE DATABASE … TEMPLATE template0 ENCODING 'UTF8'", encoding)
	default:
		return conn, pid != conn.PgConn().PID(), nil
	}
	conn.Close(ctx)
	return nil, false, err
}

// checkSameDatabase asks whether one connection meets the other's lock. No stored
// value could tell a database from its standby or from a restored copy.
func checkSameDatabase(ctx context.Context, first, second *pgx.Conn) error {
	key := rand.Int64()
	return pgx.BeginFunc(ctx, first, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1::bigint)`, unprepared, key); err != nil {
			return err
		}
		var free bool
		err := second.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1::bigint)`, unprepared, key).Scan(&free)
		if free {
			return errors.New("it leads to another database than HOOKLOG_DATABASE_URL does: name the same one, or unset it")
		}
		return err
	})
}
