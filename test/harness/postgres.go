package harness

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/cmd/privatepg"
	"github.com/hooklog/hooklog/test/pgtest"
)

// Postgres is a server of one test's own, which it may crash, copy and promote.
// It has one database, owned by a role that is no superuser.
type Postgres struct {
	t        testing.TB
	config   privatepg.Config
	server   *privatepg.Server // nil while it is down
	address  atomic.Pointer[string]
	adminURL string
}

// StartPostgres runs a new server until the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := newPostgres(t)
	p.Start()
	p.Admin(`CREATE ROLE app LOGIN PASSWORD 'app'`)
	p.Admin(`CREATE DATABASE app OWNER app`)
	return p
}

func newPostgres(t testing.TB) *Postgres {
	binaries, _ := pgtest.Binaries() // failing that, they are downloaded
	p := &Postgres{t: t, config: privatepg.Config{Dir: sharedDir(t), Binaries: binaries, Settings: map[string]string{
		"max_connections":             "500", // silenced connections keep their backends
		"max_wal_size":                "256MB",
		"wal_keep_size":               "512MB",
		"wal_retrieve_retry_interval": "200ms",
	}}}
	t.Cleanup(func() {
		if p.server != nil {
			p.Crash() // a clean stop would wait for a checkpoint and for standbys
		}
	})
	return p
}

// Address is where the server listens, which a restart may change. It may be called from any goroutine.
func (p *Postgres) Address() string { return *p.address.Load() }

// OwnerURL connects to the database of a Postgres or its standbys as its owner, at the first address that will do.
func OwnerURL(addresses ...string) string {
	return "postgres://app:app@" + strings.Join(addresses, ",") + "/app?sslmode=disable"
}

// Start starts a server that is down, and returns once it takes connections.
func (p *Postgres) Start() {
	p.t.Helper()
	server, err := privatepg.Start(p.t.Context(), p.config)
	require.NoError(p.t, err)
	parsed, err := url.Parse(server.URL())
	require.NoError(p.t, err)
	p.server, p.adminURL = server, server.URL()
	p.address.Store(&parsed.Host)
}

// Crash ends every process of the server at once, with no checkpoint. What it had not written to its WAL is lost.
func (p *Postgres) Crash() {
	p.t.Helper()
	pidFile, err := os.ReadFile(p.path("data", "postmaster.pid"))
	require.NoError(p.t, err)
	pid, err := strconv.Atoi(strings.Fields(string(pidFile))[0])
	require.NoError(p.t, err)
	require.NoError(p.t, syscall.Kill(pid, syscall.SIGQUIT))
	_ = p.server.Stop() // it may well report the crash
	p.server = nil
}

// Admin runs a statement as the superuser, and returns how many rows it gave or affected.
func (p *Postgres) Admin(sql string) int64 {
	p.t.Helper()
	db := (&Cluster{t: p.t}).connect(p.adminURL)
	defer db.conn.Close(context.Background())
	return db.Exec(sql)
}

// StartStandby runs a copy of the server that follows it over a link.
func (p *Postgres) StartStandby(link *Link) *Postgres {
	p.t.Helper()
	standby := newPostgres(p.t)
	standby.Follow(p, link)
	return standby
}

// Follow replaces the data of a server that is down with a copy of primary's, and starts it as a standby.
func (p *Postgres) Follow(primary *Postgres, link *Link) {
	p.t.Helper()
	require.NoError(p.t, os.RemoveAll(p.path()))
	require.NoError(p.t, os.Mkdir(p.path(), 0o755))
	RunPostgresProgram(p.t, "pg_basebackup", "--dbname", primary.adminURL, "--pgdata", p.path("data"),
		"--checkpoint=fast", "--no-sync", "--no-manifest")
	password, err := os.ReadFile(primary.path("password"))
	require.NoError(p.t, err)
	require.NoError(p.t, os.WriteFile(p.path("password"), password, 0o600))
	require.NoError(p.t, os.WriteFile(p.path("data", "standby.signal"), nil, 0o600))

	original, err := os.Stat(primary.path("data"))
	require.NoError(p.t, err)
	owner := original.Sys().(*syscall.Stat_t)
	require.NoError(p.t, filepath.WalkDir(p.path("data"), func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}))
	p.config.Settings["primary_conninfo"] = URLAt(p.t, primary.adminURL, link.Address())
	p.Start()
}

// AwaitSynchronousStandby makes commits wait for a standby, and returns once one is following.
func (p *Postgres) AwaitSynchronousStandby() {
	p.t.Helper()
	p.Admin(`ALTER SYSTEM SET synchronous_standby_names = '*'`)
	p.Admin(`SELECT pg_reload_conf()`)
	WaitFor(p.t, "a synchronous standby", func() bool {
		return p.Admin(`SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'`) > 0
	})
}

// Promote makes a standby take writes.
func (p *Postgres) Promote() {
	p.t.Helper()
	require.EqualValues(p.t, 1, p.Admin(`SELECT WHERE pg_promote()`), "the standby was not promoted")
}

func (p *Postgres) path(elements ...string) string {
	return filepath.Join(p.config.Dir, "postgres", filepath.Join(elements...))
}

// RunPostgresProgram runs pg_dump or one of its kin, of the version under test, and returns its output.
func RunPostgresProgram(t testing.TB, name string, args ...string) string {
	t.Helper()
	binaries, _ := pgtest.Binaries() // failing that, PATH is searched
	output, err := exec.CommandContext(t.Context(), filepath.Join(binaries, name), args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", name, output)
	return string(output)
}
