package rig

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

const readyTimeout = 2 * time.Minute

// configure chooses the sender's address and its whole environment. All else stays at its default.
func (r *Rig) configure(databaseURL string) error {
	listener, err := listenOnLoopback()
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return fmt.Errorf("free the sender's port: %w", err)
	}

	r.rootKey = rand.Text()
	encryptionKey := make([]byte, 32)
	rand.Read(encryptionKey)
	r.api = newAPIClient(address, r.rootKey)
	r.env = []string{
		"HOOKLOG_DATABASE_URL=" + databaseURL,
		"HOOKLOG_ROOT_KEY=" + r.rootKey,
		"HOOKLOG_ENCRYPTION_KEYS=" + base64.StdEncoding.EncodeToString(encryptionKey),
		"HOOKLOG_LISTEN=" + address,
		"HOOKLOG_ALLOW_PRIVATE_WEBHOOKS=true",
	}
	if r.Receiver.certificatePath != "" {
		r.env = append(r.env, "SSL_CERT_FILE="+r.Receiver.certificatePath)
	}
	return nil
}

// StartSender starts the sender's process and returns once it is ready. Run calls it first, so a
// scenario needs it only after StopSender.
func (r *Rig) StartSender(ctx context.Context) error {
	started, err := startProcess(r.Sender.binary, r.Sender.args, r.env, r.logPath())
	if err != nil {
		return err
	}
	r.process = started

	timeout := time.After(readyTimeout)
	for !r.api.ready() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-started.exited:
			return errors.New("the sender exited before it was ready")
		case <-timeout:
			return fmt.Errorf("the sender was not ready after %s", readyTimeout)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// StopSender ends the sender's process and leaves its database as it is.
func (r *Rig) StopSender() {
	r.api.http.CloseIdleConnections()
	if r.process != nil {
		r.process.stop()
	}
}

// Command runs another command of the sender's binary, such as "rebuild", with the same settings.
func (r *Rig) Command(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, r.Sender.binary, args...)
	cmd.Env = r.env
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run %s %v: %w\n%s", r.Sender.Name, args, err, output)
	}
	return nil
}

func (r *Rig) logPath() string { return filepath.Join(r.dir, "sender.log") }
