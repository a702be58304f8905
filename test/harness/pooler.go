package harness

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

// poolerVariable puts PgBouncer between every cluster's nodes and its database.
const poolerVariable = "HOOKLOG_TEST_POOLER"

func poolerSettings(t testing.TB, databaseURL string) Env {
	t.Helper()
	switch choice := os.Getenv(poolerVariable); choice {
	case "":
		return nil
	case "only":
		return Env{"HOOKLOG_DATABASE_URL": StartPooler(t, databaseURL)}
	case "with-direct":
		return Env{"HOOKLOG_DATABASE_URL": StartPooler(t, databaseURL), "HOOKLOG_DIRECT_DATABASE_URL": databaseURL}
	default:
		t.Fatalf("%s must be only or with-direct, not %q", poolerVariable, choice)
		return nil
	}
}

// Round robin gives each transaction another session, which exposes any reliance on one.
const poolerConfig = `[databases]
* = host=%s port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
server_round_robin = 1
`

// StartPooler runs PgBouncer in transaction mode until the test ends, and returns the database's URL through it.
func StartPooler(t testing.TB, databaseURL string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian's, which is off an ordinary user's PATH
	}
	target, err := pgconn.ParseConfig(databaseURL)
	require.NoError(t, err)
	dir := sharedDir(t)
	write := func(name, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	write("users", fmt.Sprintf("%q %q\n", target.User, target.Password))

	// PgBouncer cannot be handed a socket, so the port chosen for it may be gone by the time it binds.
	for {
		port := freePort(t)
		write("pgbouncer.ini", fmt.Sprintf(poolerConfig, target.Host, target.Port, port))
		p := &Process{t: t, cmd: exec.Command(program, "pgbouncer.ini"), exited: make(chan struct{})}
		p.cmd.Dir, p.cmd.Stderr, p.cmd.SysProcAttr = dir, &p.stderr, unprivileged(t)
		require.NoError(t, p.cmd.Start(), "this test needs PgBouncer: apt install pgbouncer")
		go func() {
			_ = p.cmd.Wait()
			close(p.exited)
		}()
		t.Cleanup(p.kill)
		WaitFor(t, "PgBouncer to start", func() bool { return !p.running() || strings.Contains(p.Stderr(), "process up") })
		if p.running() {
			return URLAt(t, databaseURL, net.JoinHostPort("127.0.0.1", port))
		}
		require.Contains(t, p.Stderr(), "Address already in use")
	}
}

// URLAt returns a database's URL with other hosts.
func URLAt(t testing.TB, databaseURL string, addresses ...string) string {
	t.Helper()
	parsed, err := url.Parse(databaseURL)
	require.NoError(t, err)
	parsed.Host = strings.Join(addresses, ",")
	return parsed.String()
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// sharedDir is like t.TempDir, for a server that runs as another user under root.
func sharedDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "hooklog-test-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// unprivileged is for a program that refuses to run as root.
func unprivileged(t testing.TB) *syscall.SysProcAttr {
	attributes := dieWithParent()
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(nobody.Uid) // numbers on every Unix
		gid, _ := strconv.Atoi(nobody.Gid)
		attributes.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return attributes
}
