// Command demo runs a throwaway Hooklog with local receivers and steady traffic, until it is interrupted.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// longestRun stops a demo that has been forgotten.
const longestRun = 8 * time.Hour

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: demo PATH-TO-HOOKLOG")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if err := run(ctx, os.Args[1]); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, binary string) error {
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	dir, err := os.MkdirTemp("", "hooklog-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	receivers := httptest.NewServer(newReceivers())
	defer receivers.Close()

	api := client{rootKey: "demo_" + strings.ToLower(rand.Text())}
	node := exec.CommandContext(ctx, binary, "serve", "--dev", "--listen=127.0.0.1:0")
	node.Env = []string{ // none of the user's own settings, which could name a real mail server
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "HOOKLOG_DATA_DIR=" + dir, "HOOKLOG_ROOT_KEY=" + api.rootKey,
		"HOOKLOG_RETRY_INITIAL=2s", "HOOKLOG_RETRY_MAX_INTERVAL=20s", "HOOKLOG_RETRY_WINDOW=90s", // so that dead letters come soon
	}
	node.Stderr, node.Cancel = os.Stderr, func() error { return node.Process.Signal(syscall.SIGTERM) }
	node.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C and Cancel together would be two signals, which is a hard stop
	welcome, err := node.StdoutPipe()
	if err != nil {
		return err
	}
	if err := node.Start(); err != nil {
		return err
	}
	defer func() {
		cancel()
		_ = node.Wait() // it has logged whatever went wrong
	}()

	link, err := readLink(welcome)
	if err != nil {
		return err
	}
	api.url = "http://" + link.Host
	portal, err := populate(ctx, api, receivers.URL)
	if err != nil {
		return err
	}
	link.RawQuery = "token=" + link.Query().Get("token") + "&next=/dashboard/@acme/test/overview"
	fmt.Printf(instructions, link, portal, api.url, api.rootKey)
	return publishSteadily(ctx, api)
}

// readLink finds the sign-in link among what `serve --dev` prints.
func readLink(welcome io.Reader) (*url.URL, error) {
	for lines := bufio.NewScanner(welcome); lines.Scan(); {
		if strings.Contains(lines.Text(), "/dashboard/enter?") {
			return url.Parse(lines.Text())
		}
	}
	return nil, errors.New("hooklog stopped before it was ready")
}

const instructions = `
The demo is running. Each link works once, for 5 minutes.

  As the operator:  %s
  As a customer:    %s

Later, sign in at %s/dashboard with the root key %s
Ctrl-C stops the demo and deletes its data.

`
