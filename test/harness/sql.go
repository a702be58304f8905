package harness

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/pgtest"
)

// Conn is one connection to the cluster's database, as an application has.
// Control its transactions with Exec("BEGIN") and the like.
type Conn struct {
	// Warnings holds the messages of the warnings that the server has sent.
	Warnings []string

	t    testing.TB
	org  string
	conn *pgx.Conn
}

// SQL opens a connection as the database's owner.
func (c *Cluster) SQL() *Conn {
	c.t.Helper()
	return c.connect(c.DatabaseURL)
}

// SQLAt opens a connection by another way, such as through a pooler.
func (c *Cluster) SQLAt(url string) *Conn {
	c.t.Helper()
	return c.connect(url)
}

// AdminSQL opens a connection to the same database as a superuser.
func (c *Cluster) AdminSQL() *Conn {
	c.t.Helper()
	return c.connect(pgtest.AdminURL(c.t, c.DatabaseURL))
}

func (c *Cluster) connect(url string) *Conn {
	c.t.Helper()
	config, err := pgx.ParseConfig(url)
	require.NoError(c.t, err)

	db := &Conn{t: c.t, org: c.Org}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if notice.SeverityUnlocalized == "WARNING" {
			db.Warnings = append(db.Warnings, notice.Message)
		}
	}
	db.conn, err = pgx.ConnectConfig(c.t.Context(), config)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = db.conn.Close(context.Background()) })
	return db
}

// Pgx returns the connection underneath.
func (db *Conn) Pgx() *pgx.Conn { return db.conn }

// Exec runs SQL and returns how many rows it affected. Without arguments it may
// hold several statements.
func (db *Conn) Exec(sql string, args ...any) int64 {
	db.t.Helper()
	ctx, cancel := statementContext()
	defer cancel()
	tag, err := db.conn.Exec(ctx, sql, args...)
	require.NoError(db.t, err, "%.500s", sql)
	return tag.RowsAffected()
}

// ExpectError runs SQL that the server must refuse.
func (db *Conn) ExpectError(sql string, args ...any) *pgconn.PgError {
	db.t.Helper()
	var refusal *pgconn.PgError
	require.ErrorAs(db.t, db.TryExec(sql, args...), &refusal, "%.500s", sql)
	return refusal
}

// TryExec runs SQL that may fail.
func (db *Conn) TryExec(sql string, args ...any) error {
	ctx, cancel := statementContext()
	defer cancel()
	_, err := db.conn.Exec(ctx, sql, args...)
	return err
}

// Emit emits an event in the cluster's org and in test mode, and returns its id.
func (db *Conn) Emit(eventType, data string) string {
	db.t.Helper()
	return Value[string](db, `SELECT hooklog.emit($1, 'test', $2, $3::text)`, db.org, eventType, data)
}

// Column runs a query of one column.
func Column[T any](db *Conn, sql string, args ...any) []T {
	db.t.Helper()
	ctx, cancel := statementContext()
	defer cancel()
	rows, _ := db.conn.Query(ctx, sql, args...) // CollectRows returns the error too
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(db.t, err, "%.500s", sql)
	return values
}

// Value runs a query of one row and one column.
func Value[T any](db *Conn, sql string, args ...any) T {
	db.t.Helper()
	values := Column[T](db, sql, args...)
	require.Len(db.t, values, 1, "%.500s", sql)
	return values[0]
}

// statementContext turns a statement that blocks into a failure. It is not the
// test's context, which has already ended when cleanups run.
func statementContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), Patience)
}
