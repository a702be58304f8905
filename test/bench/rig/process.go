package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	stopGrace    = 3 * time.Second
	logTailBytes = 2000
)

// process is a running sender.
type process struct {
	pid    int
	cancel context.CancelFunc
	exited chan struct{}
}

// startProcess runs the binary with only the given environment, and appends its output to a file.
func startProcess(binary string, args, env []string, logPath string) (*process, error) {
	output, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the sender's log: %w", err)
	}
	defer output.Close()

	ctx, cancel := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = env, output, output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	if err := cmd.Start(); err != nil {
		cancel()
		return nil, fmt.Errorf("start the sender: %w", err)
	}
	p := &process{pid: cmd.Process.Pid, cancel: cancel, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // An early exit shows as a failed request, and the log says why.
		close(p.exited)
	}()
	return p, nil
}

// stop asks the process to end, kills it after stopGrace, and may be called again.
func (p *process) stop() {
	p.cancel()
	<-p.exited
}

func logTail(path string) []byte {
	log, _ := os.ReadFile(path) // No log is an empty tail.
	return log[max(0, len(log)-logTailBytes):]
}
