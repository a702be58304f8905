package store

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATEs that the store tells apart.
const (
	lockNotAvailable = "55P03"
	noPartition      = "23514"
	readOnly         = "25006"
	idleTooLong      = "25P03"
)

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// IsUnavailable reports whether the database was down, full, read-only or out
// of reach: the same request may well work later.
func IsUnavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok || errors.Is(err, ErrCommitUnknown) {
		return true
	}
	if state := sqlState(err); state != "" {
		// Connection, rollback, resources, operator intervention, system error.
		return slices.Contains([]string{lockNotAvailable, readOnly, idleTooLong}, state) ||
			slices.Contains([]string{"08", "40", "53", "57", "58"}, state[:2])
	}
	_, network := errors.AsType[net.Error](err)
	return network || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

// IsBadData reports whether Postgres refused a value, as it will every time.
func IsBadData(err error) bool {
	state := sqlState(err)
	return state != "" && (state[:2] == "22" || state[:2] == "54") // data exception, program limit
}
