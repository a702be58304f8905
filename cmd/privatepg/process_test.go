package privatepg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// parentDirVariable turns the test binary into a program that runs a server, for tests to kill.
const parentDirVariable = "PRIVATEPG_TEST_PARENT_DIR"

func TestMain(m *testing.M) {
	dir := os.Getenv(parentDirVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := Start(context.Background(), Config{Dir: dir})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test is gone
	_ = server.Stop()
}

func TestTheServerDiesWithItsParent(t *testing.T) {
	t.Parallel()
	users := map[string]account{"as the current user": {}}
	if isRoot() {
		nobody, err := lookUpAccount("nobody")
		require.NoError(t, err)
		users["as an ordinary user"] = nobody
	}
	for name, user := range users {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, dir := copyOfTestBinary(t), tempDir(t)
			require.NoError(t, user.own(dir))

			first, url := startParent(t, user, program, dir)
			writeNote(t, url)
			_, err := Start(t.Context(), Config{Dir: dir})
			require.ErrorIs(t, err, ErrInUse)

			// No waiting in between: the old server is still shutting down.
			require.NoError(t, first.Kill())
			second, url := startParent(t, user, program, dir)
			assertNote(t, url)

			require.NoError(t, second.Kill())
			lock, err := awaitLock(t.Context(), filepath.Join(dir, "postgres", "server.lock"), time.Minute)
			require.NoError(t, err, "a Postgres process outlived its parent")
			assert.NoError(t, lock.Close())
			assert.NoFileExists(t, filepath.Join(dir, "postgres", "data", "postmaster.pid"), "the shutdown was not clean")
		})
	}
}

func startParent(t *testing.T, user account, program, dir string) (parent *os.Process, url string) {
	t.Helper()
	cmd := user.prepare(exec.CommandContext(t.Context(), program))
	cmd.Env = append(cmd.Env, parentDirVariable+"="+dir)
	if user.credential != nil {
		cmd.Env = append(cmd.Env, "HOME="+dir, "XDG_CACHE_HOME="+dir)
	}
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })

	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return cmd.Process, strings.TrimSpace(line)
}

// copyOfTestBinary is needed because go test builds in a folder that only its user can enter.
func copyOfTestBinary(t *testing.T) string {
	t.Helper()
	original, err := os.Executable()
	require.NoError(t, err)
	program := filepath.Join(tempDir(t), "parent")
	// Written by another process, or a parallel test's fork could hold it open: "text file busy".
	require.NoError(t, exec.Command("cp", original, program).Run())
	require.NoError(t, os.Chmod(program, 0o755))
	return program
}
