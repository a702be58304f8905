package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func TestTheDatabaseRefusesToChangeTheLog(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t)
	deliverOne(cluster.API(), cluster.NewReceiver().URL)
	db := cluster.SQL()

	for _, table := range []string{"hooklog.events", "hooklog.changes", "hooklog.attempts"} {
		rows := harness.Value[int](db, "SELECT count(*) FROM "+table)
		require.Positive(t, rows, table)
		column := harness.Value[string](db, `SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum = 1`, table)

		for _, statement := range []string{
			"UPDATE " + table + " SET " + column + " = " + column,
			"DELETE FROM " + table,
			"TRUNCATE " + table + " CASCADE",
		} {
			refusal := db.ExpectError(statement)
			assert.NotRegexp(t, `syntax|does not exist`, refusal.Message, "the statement must fail for what it does")
		}
		assert.Equal(t, rows, harness.Value[int](db, "SELECT count(*) FROM "+table))
	}
}

// relations names every table and view in Hooklog's schemas.
func relations(t *testing.T, db *harness.Conn) []string {
	t.Helper()
	names := harness.Column[string](db, `
		SELECT oid::regclass::text FROM pg_class
		WHERE relnamespace::regnamespace::text LIKE 'hooklog%' AND relkind IN ('r', 'p', 'v', 'm')`)
	require.NotEmpty(t, names)
	return names
}

// reveals looks for a secret as it is, as bytea prints it, and as JSON encodes bytes.
func reveals(text, secret string) bool {
	for _, form := range []string{secret, base64.RawStdEncoding.EncodeToString([]byte(secret))} {
		if strings.Contains(text, form) || strings.Contains(text, hex.EncodeToString([]byte(form))) {
			return true
		}
	}
	return false
}

func decodeBase64(t *testing.T, encoded string) string {
	t.Helper()
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	require.NoError(t, err)
	return string(decoded)
}
