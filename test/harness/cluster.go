package harness

import (
	"crypto/rand"
	"crypto/tls"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/pgtest"
)

// The keys that every cluster starts with.
const (
	RootKey       = "root-key-of-the-test-harness"
	EncryptionKey = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
)

// Cluster is a database of its own, with the nodes and receivers around it.
//
// When the test ends its nodes must stop cleanly, no process may have reported
// a data race, and the projections must match the log. A failed test shows what
// every process printed.
type Cluster struct {
	// Org is the org that API clients and Conn.Emit use unless told otherwise.
	Org string

	t testing.TB
	*installation
}

// installation is the part of a cluster that subtests share.
type installation struct {
	// DatabaseURL connects as the database's owner, who is not a superuser.
	DatabaseURL string
	// DNS is where nodes look up receivers, so that no query leaves the machine.
	DNS *DNS

	owner       testing.TB
	env         Env
	serveArgs   []string
	certificate tls.Certificate

	mu               sync.Mutex
	nodes            []*Node
	processes        []*Process
	receivers        []*Receiver
	skipRebuildCheck bool
}

// Start returns a cluster with one node running.
func Start(t testing.TB, settings ...Env) *Cluster {
	t.Helper()
	c := New(t, settings...)
	c.StartNode()
	return c
}

// New returns a cluster with an empty database and no node. Its settings are the
// product's defaults, except that loopback is allowed and retries start at 50 ms.
func New(t testing.TB, settings ...Env) *Cluster {
	t.Helper()
	databaseURL := pgtest.NewDatabase(t)
	return NewOn(t, databaseURL, poolerSettings(t, databaseURL).with(settings...))
}

// NewOn is like New, on a database that the test provides.
func NewOn(t testing.TB, databaseURL string, settings ...Env) *Cluster {
	t.Helper()
	dns := startDNS(t)
	certificate, certificateFile := newCertificate(t)
	return newCluster(t, &installation{
		DatabaseURL: databaseURL,
		DNS:         dns,
		certificate: certificate,
		serveArgs:   []string{"serve"},
		env: Env{
			"HOOKLOG_DATABASE_URL":           databaseURL,
			"HOOKLOG_ROOT_KEY":               RootKey,
			"HOOKLOG_ENCRYPTION_KEYS":        EncryptionKey,
			"HOOKLOG_LISTEN":                 "127.0.0.1:0",
			"HOOKLOG_ALLOW_PRIVATE_WEBHOOKS": "127.0.0.0/8",
			"HOOKLOG_DNS_SERVER":             dns.Address(),
			"HOOKLOG_RETRY_INITIAL":          "50ms",
			"SSL_CERT_FILE":                  certificateFile,
		}.with(settings...),
	})
}

// StartDev returns a cluster whose one node is `serve --dev` on a new data
// folder. It has no DatabaseURL or DNS, and its key is the one the node prints.
func StartDev(t testing.TB, settings ...Env) *Cluster {
	t.Helper()
	// Not t.TempDir: under root, Postgres runs as a user who could not enter it.
	dataDir, err := os.MkdirTemp("", "hooklog-dev-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dataDir)) })
	require.NoError(t, os.Chmod(dataDir, 0o755))

	c := newCluster(t, &installation{
		serveArgs:        []string{"serve", "--dev"},
		env:              Env{"HOOKLOG_DATA_DIR": dataDir, "HOOKLOG_LISTEN": "127.0.0.1:0"}.with(settings...),
		skipRebuildCheck: true,
	})
	c.StartNode()
	return c
}

func newCluster(t testing.TB, shared *installation) *Cluster {
	shared.owner = t
	c := &Cluster{Org: "acme", t: t, installation: shared}
	// Cleanups run last to first, and each runs even if the one before failed.
	t.Cleanup(c.release)
	t.Cleanup(c.checkProjections)
	t.Cleanup(c.StopNodes)
	return c
}

// Subtest returns the same cluster for a subtest, with an org of its own. That
// is much cheaper than a cluster for each row of a table.
func (c *Cluster) Subtest(t testing.TB) *Cluster {
	return &Cluster{Org: "org_" + strings.ToLower(rand.Text()), t: t, installation: c.installation}
}

// StartNode starts one more node and waits until it listens.
func (c *Cluster) StartNode(settings ...Env) *Node {
	c.t.Helper()
	return c.StartNodes(1, settings...)[0]
}

// StartNodes starts several nodes at the same moment and waits until all listen.
func (c *Cluster) StartNodes(count int, settings ...Env) []*Node {
	c.t.Helper()
	nodes := make([]*Node, count)
	for i := range nodes {
		nodes[i] = &Node{cluster: c, env: c.env.with(settings...)}
		nodes[i].launch()
		c.mu.Lock()
		c.nodes = append(c.nodes, nodes[i])
		c.mu.Unlock()
	}
	for _, node := range nodes {
		node.awaitListening()
	}
	return nodes
}

// Node returns the first node that was started.
func (c *Cluster) Node() *Node {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	require.NotEmpty(c.t, c.nodes, "no node has been started")
	return c.nodes[0]
}

// API returns a client of the first node with the root key, in the cluster's org
// and in test mode.
func (c *Cluster) API() *Client {
	c.t.Helper()
	return newClient(c.t, c.Node()).In(c.Org, "test")
}

// Run starts a command of the binary with the database URL as its only setting.
// Wait for it with ExpectExit or ExitCode.
func (c *Cluster) Run(args ...string) *Process {
	c.t.Helper()
	return c.spawn(Env{"HOOKLOG_DATABASE_URL": c.DatabaseURL}, args...)
}

// RunWith is like Run, with all of the cluster's settings and then env.
func (c *Cluster) RunWith(env Env, args ...string) *Process {
	c.t.Helper()
	return c.spawn(c.env.with(env), args...)
}

// SkipRebuildCheck is for tests that leave the database unmigrated or damaged.
func (c *Cluster) SkipRebuildCheck() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.skipRebuildCheck = true
}

func (c *Cluster) spawn(env Env, args ...string) *Process {
	c.t.Helper()
	process := startProcess(c.t, env, args...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(c.processes, process)
	return process
}

// StopNodes stops the nodes that are still running, which must exit cleanly.
func (c *Cluster) StopNodes() {
	for _, node := range c.nodes {
		node.finish()
	}
}

func (c *Cluster) checkProjections() {
	if !c.skipRebuildCheck && !c.t.Failed() {
		c.Run("rebuild", "--check").ExpectExit(0)
	}
}

// release closes the receivers only after every process has ended, or a late
// retry could reach whoever is given the port next.
func (c *Cluster) release() {
	for _, process := range c.processes {
		process.kill()
		if report, found := process.raceReport(); found {
			c.t.Errorf("data race in %s:%s", process, report)
		}
	}
	for _, receiver := range c.receivers {
		receiver.close()
	}
	if c.t.Failed() {
		for _, process := range c.processes {
			process.logOutput(c.t)
		}
	}
}
