package harness

import (
	"encoding/json"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Node is a `hooklog serve` that can be stopped and started again.
type Node struct {
	*Process // the latest run

	cluster *Cluster
	env     Env
	address string
	ended   bool // on the test's orders, so its exit is no surprise
}

// URL returns the node's base URL, which changes with each restart.
func (n *Node) URL() string { return "http://" + n.address }

// API returns a client of this node with the root key, in the cluster's org and
// in test mode. It follows the node through restarts.
func (n *Node) API() *Client { return newClient(n.t, n).In(n.cluster.Org, "test") }

// Stop sends SIGTERM and requires a clean exit.
func (n *Node) Stop() {
	n.t.Helper()
	n.BeginStop()
	n.ExpectExit(0)
}

// BeginStop sends SIGTERM and returns at once. Follow it with ExpectExit.
func (n *Node) BeginStop() {
	n.t.Helper()
	n.ended = true
	n.Signal(syscall.SIGTERM)
}

// Kill ends the node as `kill -9` does.
func (n *Node) Kill() {
	n.t.Helper()
	require.True(n.t, n.running(), "the node had already exited")
	n.ended = true
	n.kill()
}

// Freeze suspends the node with its connections open, like a paused machine.
func (n *Node) Freeze() {
	n.t.Helper()
	n.Signal(syscall.SIGSTOP)
}

// Thaw resumes a frozen node.
func (n *Node) Thaw() {
	n.t.Helper()
	n.Signal(syscall.SIGCONT)
}

// Restart stops the node unless the test already has, and starts it again with
// any changes to its settings.
func (n *Node) Restart(changes ...Env) {
	n.t.Helper()
	if !n.ended {
		n.Stop()
	}
	n.env = n.env.with(changes...)
	n.launch()
	n.awaitListening()
}

func (n *Node) launch() {
	n.cluster.t.Helper()
	n.Process = n.cluster.spawn(n.env, n.cluster.serveArgs...)
	n.ended = false
}

func (n *Node) awaitListening() {
	n.t.Helper()
	WaitFor(n.t, "the node to listen", func() bool {
		require.True(n.t, n.running(), "the node exited while starting")
		n.address = listeningAddress(n.Stderr())
		return n.address != ""
	})
}

func listeningAddress(log string) string {
	for line := range strings.Lines(log) {
		var entry struct{ Message, Address string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Message == "listening" {
			return entry.Address
		}
	}
	return ""
}

// finish stops a node that the test left running. It only asserts, so that the
// rest of the cluster is still cleaned up after a failure.
func (n *Node) finish() {
	t := n.cluster.owner
	if n.ended || !assert.True(t, n.running(), "a node exited by itself") {
		return
	}
	n.ended = true
	_ = n.cmd.Process.Signal(syscall.SIGCONT)
	_ = n.cmd.Process.Signal(syscall.SIGTERM)
	if assert.True(t, n.awaitExit(), "a node outlived SIGTERM by %s", Patience) {
		assert.Zero(t, n.cmd.ProcessState.ExitCode(), "exit code after SIGTERM")
	}
}
