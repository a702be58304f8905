package hooklog

import (
	"context"
	"database/sql"
	"fmt"
)

const emitSQL = `SELECT hooklog.emit($1::text, $2::text, $3::text, $4::text,
	idempotency_key => nullif($5::text, ''), request_id => nullif($6::text, ''),
	version => nullif($7::text, ''), resource_url => nullif($8::text, ''))`

// Row is a pgx.Row or a *sql.Row.
type Row interface{ Scan(into ...any) error }

// PgxTx is a pgx transaction, described so that this package need not import pgx.
type PgxTx[R Row] interface {
	QueryRow(ctx context.Context, query string, args ...any) R
}

// SQLTx is a database/sql transaction.
type SQLTx interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Emit records an event in a pgx transaction, and returns its id. The event is
// delivered if the transaction commits, and never existed if it rolls back.
func Emit[R Row](ctx context.Context, tx PgxTx[R], mode Mode, draft Draft) (id string, err error) {
	return emit(ctx, tx.QueryRow, mode, draft)
}

// EmitSQL is [Emit] for database/sql.
func EmitSQL(ctx context.Context, tx SQLTx, mode Mode, draft Draft) (id string, err error) {
	return emit(ctx, tx.QueryRowContext, mode, draft)
}

func emit[R Row](ctx context.Context, query func(context.Context, string, ...any) R, mode Mode, d Draft) (id string, err error) {
	data, err := encode(d.Data)
	if err == nil {
		err = query(ctx, emitSQL, d.Org, string(mode), d.Type, string(data), d.IdempotencyKey, d.RequestID, d.Version, d.ResourceURL).Scan(&id)
	}
	if err != nil {
		return "", fmt.Errorf("emit %s: %w", d.Type, err)
	}
	return id, nil
}
