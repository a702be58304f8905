package harness

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// reportedLines is how much of each output a failed test shows.
const reportedLines = 100

// Process is one run of the binary.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

func startProcess(t testing.TB, env Env, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(Binary(t), args...), exited: make(chan struct{})}
	p.cmd.Env = env.environ()
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	p.cmd.SysProcAttr = dieWithParent()
	p.cmd.WaitDelay = time.Second // a private Postgres may have inherited the pipes
	require.NoError(t, p.cmd.Start())

	go func() {
		_ = p.cmd.Wait() // the outcome is kept in ProcessState
		close(p.exited)
	}()
	return p
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Signal sends a signal and returns at once.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.cmd.Process.Signal(signal))
}

// ExitCode waits for the process to end. It is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	p.t.Helper()
	require.True(p.t, p.awaitExit(), "%s did not exit within %s", p, Patience)
	return p.cmd.ProcessState.ExitCode()
}

// Exited closes when the process has ended, for a wait that may outlast Patience.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExpectExit waits for the process to end and requires its exit code.
func (p *Process) ExpectExit(code int) *Process {
	p.t.Helper()
	require.Equal(p.t, code, p.ExitCode(), "exit code of %s", p)
	return p
}

// String returns the command line.
func (p *Process) String() string {
	return "`hooklog " + strings.Join(p.cmd.Args[1:], " ") + "`"
}

func (p *Process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *Process) awaitExit() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(Patience):
		return false
	}
}

func (p *Process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already ended
	<-p.exited
}

// raceReport returns the log from the first data race on, if there was one.
func (p *Process) raceReport() (string, bool) {
	_, report, found := strings.Cut(p.Stderr(), "WARNING: DATA RACE")
	return report, found
}

func (p *Process) logOutput(t testing.TB) {
	t.Logf("%s (pid %d, %s)\n%s%s", p, p.cmd.Process.Pid, p.cmd.ProcessState, abridge(p.Stdout()), abridge(p.Stderr()))
}

// abridge keeps both ends of a long text: a panic's cause is near one, the
// latest events are at the other.
func abridge(text string) string {
	lines := strings.SplitAfter(text, "\n")
	if len(lines) <= reportedLines {
		return text
	}
	return strings.Join(lines[:reportedLines/2], "") + "…\n" + strings.Join(lines[len(lines)-reportedLines/2:], "")
}

// output is a buffer that may be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
