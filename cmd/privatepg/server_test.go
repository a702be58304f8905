package privatepg

import (
	"context"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANewServerIsDurableAndPrivate(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	keys := filepath.Join(dir, "keys")
	require.NoError(t, os.WriteFile(keys, nil, 0o600))
	server := mustStart(t, Config{Dir: dir, Settings: map[string]string{
		"application_name": "it's $spaced out",
		"listen_addresses": "",
	}})

	for setting, want := range map[string]string{
		"application_name":        "it's $spaced out",
		"fsync":                   "on",
		"full_page_writes":        "on",
		"synchronous_commit":      "on",
		"server_encoding":         "UTF8",
		"listen_addresses":        "127.0.0.1",
		"unix_socket_directories": "",
	} {
		assert.Equal(t, want, query(t, server.URL(), "SHOW "+setting), setting)
	}

	guess := parse(t, server.URL())
	guess.User = url.UserPassword(superuser, "postgres")
	_, err := pgx.Connect(t.Context(), guess.String())
	var refusal *pgconn.PgError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, "28P01", refusal.Code)

	for _, secret := range []string{keys, filepath.Join(dir, "postgres", "password")} {
		info, err := os.Stat(secret)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), secret)
	}
}

func TestDataSurvivesRestarts(t *testing.T) {
	t.Parallel()
	cfg := Config{Dir: filepath.Join(tempDir(t), "not there yet")}
	first := mustStart(t, cfg)
	writeNote(t, first.URL())

	t.Run("a second server is refused meanwhile", func(t *testing.T) {
		_, err := Start(t.Context(), cfg)
		assert.ErrorIs(t, err, ErrInUse)
		assert.ErrorContains(t, err, cfg.Dir)
		assertNote(t, first.URL())
	})
	require.NoError(t, first.Stop())
	require.NoError(t, first.Stop())

	t.Run("a bad setting is named", func(t *testing.T) {
		_, err := Start(t.Context(), Config{Dir: cfg.Dir, Settings: map[string]string{"work_mem": "plenty"}})
		assert.ErrorContains(t, err, "work_mem")
	})
	t.Run("the start's context does not bound the server", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		server, err := Start(ctx, cfg)
		cancel()
		require.NoError(t, err)
		assertNote(t, server.URL())
		assert.NoError(t, server.Stop())
	})
	t.Run("a taken port is replaced", func(t *testing.T) {
		squatter, err := net.Listen("tcp", parse(t, first.URL()).Host)
		require.NoError(t, err)
		defer squatter.Close()
		assertNote(t, mustStart(t, cfg).URL())
	})
}

func TestAnInterruptedFirstStartIsRedone(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	writeFile(t, filepath.Join(dir, "postgres", "data.new", "PG_VERSION"), "15\n")

	assert.Equal(t, "on", query(t, mustStart(t, Config{Dir: dir}).URL(), "SHOW fsync"))
}

func TestUnrecognisedDataIsLeftAlone(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	stray := filepath.Join(dir, "postgres", "data", "precious")
	writeFile(t, stray, "")

	_, err := Start(t.Context(), Config{Dir: dir})
	assert.ErrorContains(t, err, "PG_VERSION")
	assert.FileExists(t, stray)
}

func TestAFolderClosedToOthersIsOnlyAProblemForRoot(t *testing.T) {
	t.Parallel()
	closed := tempDir(t)
	require.NoError(t, os.Chmod(closed, 0o700))

	cluster, err := openCluster(t.Context(), filepath.Join(closed, "data"))
	if isRoot() {
		assert.ErrorContains(t, err, "outside root's home")
		return
	}
	require.NoError(t, err)
	assert.NoError(t, cluster.close())
}

// tempDir is like t.TempDir, but another account can pass through it.
func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "hooklog-privatepg-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o711))
	return dir
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func mustStart(t *testing.T, cfg Config) *Server {
	t.Helper()
	server, err := Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

func parse(t *testing.T, text string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(text)
	require.NoError(t, err)
	return parsed
}

func connect(t *testing.T, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func query(t *testing.T, databaseURL, sql string) string {
	t.Helper()
	var value string
	require.NoError(t, connect(t, databaseURL).QueryRow(t.Context(), sql).Scan(&value))
	return value
}

func writeNote(t *testing.T, databaseURL string) {
	t.Helper()
	_, err := connect(t, databaseURL).Exec(t.Context(), "CREATE TABLE notes AS SELECT 'still here ✓' AS body")
	require.NoError(t, err)
}

func assertNote(t *testing.T, databaseURL string) {
	t.Helper()
	assert.Equal(t, "still here ✓", query(t, databaseURL, "SELECT body FROM notes"))
}
