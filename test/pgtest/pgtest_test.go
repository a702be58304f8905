package pgtest

import (
	"context"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func TestEachDatabaseHasAnOrdinaryOwnerOfItsOwn(t *testing.T) {
	t.Parallel()
	first, second := NewDatabase(t), NewDatabase(t)

	assert.Equal(t, "off", query(t, first, "SHOW is_superuser"))
	assert.Equal(t, "UTF8", query(t, first, "SHOW server_encoding"))
	assert.NotEqual(t, query(t, first, "SELECT current_user"), query(t, second, "SELECT current_user"))
	for _, url := range []string{first, second} {
		_, err := connect(t, url).Exec(t.Context(), "CREATE SCHEMA app; CREATE TABLE app.notes (body text)")
		assert.NoError(t, err)
	}
}

func TestDatabaseAndRoleAreDroppedDespiteOpenConnections(t *testing.T) {
	t.Parallel()
	var name string
	t.Run("user", func(user *testing.T) {
		name = connect(t, NewDatabase(user)).Config().Database
	})
	assertDropped(t, name)
}

func TestAdminURLReachesTheSameDatabase(t *testing.T) {
	t.Parallel()
	url := NewDatabase(t)
	admin := AdminURL(t, url)

	assert.Equal(t, query(t, url, "SELECT current_database()"), query(t, admin, "SELECT current_database()"))
	assert.Equal(t, query(t, shared.URL(), "SELECT current_user"), query(t, admin, "SELECT current_user"))
}

func TestAnExistingServerIsLeftAsItWas(t *testing.T) {
	t.Setenv(urlVariable, shared.URL())
	server, err := Start(t.Context(), map[string]string{"work_mem": "7MB"})
	require.NoError(t, err)
	url, err := server.CreateDatabase(t.Context())
	require.NoError(t, err)
	name := query(t, url, "SELECT current_database()")

	assert.Equal(t, "7MB", query(t, url, "SHOW work_mem"))
	assert.NotEqual(t, "7MB", query(t, shared.URL(), "SHOW work_mem"))
	require.NoError(t, server.Stop())
	assertDropped(t, name)
}

func TestAnExistingServerDoesNotIgnoreASettingItCannotTake(t *testing.T) {
	t.Setenv(urlVariable, shared.URL())
	server, err := Start(t.Context(), map[string]string{"shared_buffers": "1GB"})
	require.NoError(t, err)

	_, err = server.CreateDatabase(t.Context())
	assert.ErrorContains(t, err, "shared_buffers")
	assert.NoError(t, server.Stop())
}

func TestABadURLIsAnErrorRatherThanAFallback(t *testing.T) {
	t.Setenv(urlVariable, "password=hunter2")
	_, err := Start(t.Context(), nil)
	require.ErrorContains(t, err, urlVariable)
	assert.NotContains(t, err.Error(), "hunter2")
}

func assertDropped(t *testing.T, name string) {
	t.Helper()
	assert.Equal(t, "0", query(t, shared.URL(), "SELECT count(*)::text FROM pg_database WHERE datname = $1", name))
	assert.Equal(t, "0", query(t, shared.URL(), "SELECT count(*)::text FROM pg_roles WHERE rolname = $1", name))
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func query(t *testing.T, url, sql string, args ...any) string {
	t.Helper()
	var value string
	require.NoError(t, connect(t, url).QueryRow(t.Context(), sql, args...).Scan(&value))
	return value
}
