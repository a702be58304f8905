package privatepg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	shell = "/bin/sh"

	// tether becomes the command it is given, and leaves behind a watcher that asks it for a
	// fast shutdown when standard input closes. The kernel closes that pipe however the parent
	// dies, on macOS too, which has no parent-death signal. The watcher stays in the server's
	// process group, so the server's id cannot be reused before it is signalled.
	tether = `
exec 4<&0 </dev/null
(trap '' HUP TERM; read -r _ <&4; kill -INT $$; exit 0) 3<&- >/dev/null 2>&1 &
exec "$@" 4<&-`

	startupPatience  = 5 * time.Minute // recovery after a crash replays up to max_wal_size
	shutdownPatience = time.Minute
	launchAttempts   = 5

	cannotConnectNow = "57P03" // the SQLSTATE of a server that is still starting
)

var errPortTaken = errors.New("another program took the port")

// process is a running postmaster.
type process struct {
	url      string
	logFile  string
	cmd      *exec.Cmd
	lifeline *os.File // the write end of the tether's pipe

	exited  chan struct{}
	exitErr error // set before exited closes
}

// launch starts Postgres and waits until it is ready. Postgres cannot be handed an open
// socket, so the port chosen for it may be gone by the time it binds; then it gets another.
func launch(ctx context.Context, c *cluster, bin binaries, settings map[string]string) (*process, error) {
	for attempt := 1; ; attempt++ {
		p, err := spawn(c, bin, settings)
		if err != nil {
			return nil, err
		}
		if err = p.awaitReady(ctx); err == nil {
			return p, nil
		}
		_ = p.stop() // err already says what went wrong
		if !errors.Is(err, errPortTaken) || attempt == launchAttempts {
			return nil, err
		}
	}
}

func spawn(c *cluster, bin binaries, settings map[string]string) (*process, error) {
	port, err := c.choosePort()
	if err != nil {
		return nil, err
	}
	url, err := c.url(port)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the server's log: %w", err)
	}
	defer log.Close()
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, fmt.Errorf("tether postgres: %w", err)
	}
	defer watched.Close()

	args := []string{"-c", tether, "tether", bin.path("postgres"), "-D", c.dataDir()}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	// These come last so that they win.
	args = append(args, "-c", "listen_addresses="+loopback, "-c", "port="+port, "-c", "unix_socket_directories=")

	cmd := c.prepare(exec.Command(shell, args...))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = watched, log, log
	if err := cmd.Start(); err != nil {
		lifeline.Close()
		return nil, fmt.Errorf("run postgres: %w", err)
	}
	p := &process{url: url, logFile: c.logFile(), cmd: cmd, lifeline: lifeline, exited: make(chan struct{})}
	go func() {
		p.exitErr = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startupPatience)
	defer cancel()
	for {
		err := p.ping(ctx)
		if err == nil {
			return nil
		}
		// A refusal is final, unless it came from a stranger on our port. Then our own
		// server is about to exit, and its log will say so.
		wait := pollInterval
		refusal, answered := errors.AsType[*pgconn.PgError](err)
		refused := answered && refusal.Code != cannotConnectNow
		if refused {
			wait = 2 * time.Second
		}
		select {
		case <-p.exited:
			return p.startupFailure()
		case <-ctx.Done():
			return fmt.Errorf("wait for postgres (its log is %s): %w", p.logFile, ctx.Err())
		case <-time.After(wait):
			if refused {
				return err
			}
		}
	}
}

func (p *process) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	conn, err := pgconn.Connect(ctx, p.url)
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (p *process) startupFailure() error {
	log := p.logTail()
	if strings.Contains(log, "could not create any TCP/IP sockets") {
		return fmt.Errorf("%w:\n%s", errPortTaken, log)
	}
	return fmt.Errorf("postgres exited while starting (%s):\n%s", p.cmd.ProcessState, log)
}

func (p *process) logTail() string {
	const limit = 2048
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(string(log[max(0, len(log)-limit):]))
}

// stop shuts down the same way as the parent's death does, and waits for the exit.
func (p *process) stop() error {
	p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(shutdownPatience):
		// An immediate shutdown loses no commit: the next start recovers from the WAL.
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.exited
	}
	if p.exitErr != nil {
		return fmt.Errorf("postgres: %w\n%s", p.exitErr, p.logTail())
	}
	return nil
}
