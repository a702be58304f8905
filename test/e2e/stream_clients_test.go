package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// Nothing but where its files go is set, so it buffers responses and ends those that are silent for a minute.
const defaultNginx = `
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	server { listen %s; location / { proxy_pass %s; } }
}`

// unusedAddress is for programs that cannot be asked which port they got.
func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func startNginx(t *testing.T, upstream string) (address string) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/nginx") // not on an ordinary user's PATH in Debian
	}
	require.NoError(t, err, "this test needs nginx")
	dir, address := t.TempDir(), unusedAddress(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, defaultNginx, address, upstream), 0o600))
	nginx := exec.CommandContext(t.Context(), program, "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	require.NoError(t, nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	harness.WaitFor(t, "nginx", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func TestAStreamThroughNginxIsStillPromptAfterNinetyQuietSeconds(t *testing.T) {
	t.Parallel()
	c := harness.Start(t)
	api := c.API()
	request, err := api.NewRequest(http.MethodGet, "/v1/events/stream", nil)
	require.NoError(t, err)
	request.URL = &url.URL{Scheme: "http", Host: startNginx(t, c.Node().URL()), Path: request.URL.Path}
	stream := harness.OpenStream(t, request)

	for keepAlives := 1; keepAlives <= 6; keepAlives++ {
		harness.WaitFor(t, "the next keep-alive", func() bool { return stream.Comments() > keepAlives })
	}
	event := api.Publish("invoice.paid", `{}`)
	published := time.Now()
	assert.Equal(t, []string{event.ID}, stream.Wait(1))
	assert.Less(t, time.Since(published), 5*time.Second, "it was not held back until the next keep-alive")
}

const eventSourceClient = `
const [library, url, key, org] = process.argv.slice(1);
const { EventSource = require(library) } = require(library);
const headers = { Authorization: "Bearer " + key, "Hooklog-Org": org };
// Version 2 takes headers, and version 4 a fetch.
const source = new EventSource(url, { headers, fetch: (to, init) => fetch(to, { ...init, headers: { ...init.headers, ...headers } }) });
source.onopen = () => console.log("open");
source.onmessage = () => console.log("a message with no type");
source.addEventListener("invoice.paid", (message) => console.log(message.lastEventId, JSON.parse(message.data).data.object.n));
`

func TestAnEventSourceMissesNothingWhileItsNodeRestarts(t *testing.T) {
	t.Parallel()
	for version, query := range map[string]string{"2.0.2": "", "4.1.1": "?cursor_events=true"} {
		t.Run(version, func(t *testing.T) { followThroughRestarts(t, harness.NPMPackage(t, "eventsource", version), query) })
	}
}

func followThroughRestarts(t *testing.T, library, query string) {
	c := harness.Start(t)
	api, node := c.API(), c.StartNode(harness.Env{"HOOKLOG_LISTEN": unusedAddress(t)})
	client := exec.CommandContext(t.Context(), "node", "-e", eventSourceClient,
		library, node.URL()+"/v1/events/stream"+query, harness.RootKey, c.Org)
	output, err := client.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, client.Start())
	defer time.AfterFunc(2*harness.Patience, func() { _ = client.Process.Kill() }).Stop()
	t.Cleanup(func() { _ = client.Wait() })
	lines := bufio.NewScanner(output)
	expect := func(line string) {
		require.True(t, lines.Scan(), "the client ended")
		require.Equal(t, line, lines.Text())
	}

	expect("open")
	for n := range 2 { // the first time, it has not yet seen any event
		node.Stop()
		missed := api.Publish("invoice.paid", fmt.Sprintf(`{"n":%d}`, n))
		node.Restart()
		expect("open")
		expect(fmt.Sprint(missed.ID, " ", n))
	}
}
