// Package pgtest gives tests and benchmarks a real Postgres, and never skips for want of one.
//
// It takes the first of: the server named by HOOKLOG_TEST_DATABASE_URL, whose role must be
// able to create roles and databases; the binaries in the folder HOOKLOG_TEST_POSTGRES_BIN;
// installed binaries; a container; downloaded binaries.
//
// A package's tests share one server, and each takes a database of its own:
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
//	func TestSomething(t *testing.T) {
//		t.Parallel()
//		url := pgtest.NewDatabase(t)
//	}
package pgtest

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// shared is the test binary's server, set by Main before any test runs.
var shared *Server

// Main starts a server, runs the tests, stops the server and returns the exit code.
func Main(m *testing.M) int {
	var err error
	if shared, err = Start(context.Background(), nil); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	code := m.Run()
	if err := shared.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

// NewDatabase returns the URL of an empty database, owned by a new role that is no
// superuser. Both are dropped when the test ends, even if connections are still open.
func NewDatabase(t testing.TB) string {
	t.Helper()
	server := sharedServer(t)
	// Not the test's context: that is already cancelled during cleanup.
	ctx := context.Background()
	db, err := server.create(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.drop(ctx, db.name)) })
	return db.url
}

// AdminURL returns a URL for the same database as databaseURL, as the server's admin role.
func AdminURL(t testing.TB, databaseURL string) string {
	t.Helper()
	adminURL, err := sharedServer(t).AdminURL(databaseURL)
	require.NoError(t, err)
	return adminURL
}

func sharedServer(t testing.TB) *Server {
	t.Helper()
	require.NotNil(t, shared, "the package's TestMain must call pgtest.Main")
	return shared
}
