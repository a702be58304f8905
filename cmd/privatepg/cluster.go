package privatepg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	superuser = "postgres"

	// ownerPatience covers the moment between kill -9 and the victim's files closing.
	ownerPatience = time.Second
)

// cluster is one server's folder, locked for this process.
type cluster struct {
	dir     string
	account account

	// ownerLock is held by this process alone, and tells a second one to keep out.
	ownerLock *os.File
	// serverLock is inherited by Postgres, so it outlasts a killed owner for exactly as
	// long as that owner's server takes to shut down.
	serverLock *os.File
}

func openCluster(ctx context.Context, parent string) (*cluster, error) {
	if parent == "" {
		return nil, errors.New("no data folder given")
	}
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, fmt.Errorf("find the data folder: %w", err)
	}
	c := &cluster{dir: filepath.Join(parent, "postgres")}
	for _, dir := range []string{parent, c.dir} {
		if err := makeFolder(dir); err != nil {
			return nil, fmt.Errorf("create the data folder: %w", err)
		}
	}
	if c.account, err = accountFor(c.dataDir()); err != nil {
		return nil, err
	}
	if err := c.account.checkAccess(ctx, c.dir); err != nil {
		return nil, err
	}

	if c.ownerLock, err = awaitLock(ctx, filepath.Join(c.dir, "owner.lock"), ownerPatience); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", parent, err)
	}
	if c.serverLock, err = awaitLock(ctx, filepath.Join(c.dir, "server.lock"), shutdownPatience); err != nil {
		c.ownerLock.Close()
		return nil, fmt.Errorf("wait for the previous Postgres in %s to exit: %w", parent, err)
	}
	return c, nil
}

func (c *cluster) close() error {
	return errors.Join(c.serverLock.Close(), c.ownerLock.Close())
}

func (c *cluster) dataDir() string      { return filepath.Join(c.dir, "data") }
func (c *cluster) logFile() string      { return filepath.Join(c.dir, "server.log") }
func (c *cluster) passwordFile() string { return filepath.Join(c.dir, "password") }
func (c *cluster) portFile() string     { return filepath.Join(c.dir, "port") }

// majorVersion is that of the Postgres that wrote the data, or anyMajor if there is none yet.
func (c *cluster) majorVersion() (int, error) {
	if _, err := os.Lstat(c.dataDir()); errors.Is(err, os.ErrNotExist) {
		return anyMajor, nil
	}
	text, err := os.ReadFile(filepath.Join(c.dataDir(), "PG_VERSION"))
	if err != nil {
		return 0, fmt.Errorf("read the version of the existing data: %w", err)
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major < oldestMajor {
		return 0, fmt.Errorf("%s holds data of version %q, not of Postgres %d or newer", c.dataDir(), text, oldestMajor)
	}
	return major, nil
}

// create runs initdb in a staging folder and renames it when done, so an interrupted first
// start leaves nothing that could be mistaken for data.
func (c *cluster) create(ctx context.Context, bin binaries) error {
	staging := c.dataDir() + ".new"
	if err := c.stage(staging); err != nil {
		return fmt.Errorf("prepare for initdb: %w", err)
	}
	initdb := c.prepare(exec.CommandContext(ctx, bin.path("initdb"),
		"--pgdata", staging, "--encoding=UTF8", "--locale=C",
		"--username", superuser, "--auth=scram-sha-256", "--pwfile", c.passwordFile()))
	initdb.Cancel = func() error { return syscall.Kill(-initdb.Process.Pid, syscall.SIGKILL) }
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", errors.Join(ctx.Err(), err), output)
	}
	return os.Rename(staging, c.dataDir())
}

func (c *cluster) stage(staging string) error {
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	if err := writeDurably(c.passwordFile(), rand.Text()); err != nil {
		return err
	}
	return errors.Join(c.account.own(staging), c.account.own(c.passwordFile()))
}

// prepare makes cmd run as the cluster's account, holding the server lock as descriptor 3.
func (c *cluster) prepare(cmd *exec.Cmd) *exec.Cmd {
	cmd.ExtraFiles = []*os.File{c.serverLock}
	return c.account.prepare(cmd)
}

// writeDurably flushes, because data that survives a power cut is no use without its password.
func writeDurably(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}
