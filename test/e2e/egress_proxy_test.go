package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

const proxySetting = "HOOKLOG_EGRESS_PROXY"

// notingProxy is a proxy that notes what it is asked for, and tunnels to 127.0.0.1 alone.
type notingProxy struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func newNotingProxy(t *testing.T) *notingProxy {
	p := new(notingProxy)
	p.Server = httptest.NewUnstartedServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *notingProxy) requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.asked)
}

func (p *notingProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.asked = append(p.asked, r.Method+" "+r.Host)
	p.mu.Unlock()
	if r.Method != http.MethodConnect || r.URL.Hostname() != "127.0.0.1" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	target, err := net.Dial("tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer target.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(target, client)
		_ = target.Close()
	}()
	_, _ = io.Copy(client, target)
}

func connectTo(receiver *harness.Receiver) string {
	return "CONNECT " + strings.Split(receiver.URL, "/")[2]
}

func TestTheEnvironmentsProxyIsIgnored(t *testing.T) {
	t.Parallel()
	proxy := newNotingProxy(t)
	proxy.Start()
	cluster := harness.Start(t, noRetries, harness.Env{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": ""})
	cluster.DNS.Script("hooks.example.test", "127.0.0.1") // Go would spare a loopback address the proxy anyway
	api, tokens := cluster.API(), cluster.NewReceiver(issueTokens(3600))
	endpoint := api.CreateEndpoint(cluster.NewReceiver().URLAt("hooks.example.test"), withGrant(tokens.URLAt("hooks.example.test")))

	assert.Equal(t, "succeeded", api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoint, 1).Status)
	assert.Empty(t, proxy.requests())
}

func TestTheEgressProxyIsGivenOnlyCheckedAddresses(t *testing.T) {
	t.Parallel()
	cluster, proxy := harness.New(t, noRetries, harness.Env{allowSetting: "127.0.0.1/32"}), newNotingProxy(t)
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{cluster.Certificate()}}
	proxy.StartTLS()
	cluster.StartNode(harness.Env{proxySetting: proxy.URL})
	api, secure, tokens := cluster.API(), cluster.NewTLSReceiver(), cluster.NewReceiver(issueTokens(3600))
	named := cluster.NewReceiver(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Host) })
	cluster.DNS.Script("hooks.example.test", "127.0.0.1")
	cluster.DNS.Script("moving.example.test", "127.0.0.1", "127.0.0.2")
	byName, overTLS := api.CreateEndpoint(named.URLAt("hooks.example.test")), api.CreateEndpoint(secure.URL, withGrant(tokens.URL))
	moved := api.CreateEndpoint(named.URLAt("moving.example.test"))

	for range 2 {
		event := api.Publish("invoice.paid", `{}`)
		assert.Contains(t, api.WaitForAttempts(event, byName, 1).Attempts[0].ResponseBody, "hooks.example.test:")
		assert.Equal(t, "succeeded", api.WaitForAttempts(event, overTLS, 1).Status)
		assert.Contains(t, api.WaitForAttempts(event, moved, 1).Attempts[0].Error, "address refused: 127.0.0.2")
	}
	assert.ElementsMatch(t, []string{connectTo(named), connectTo(secure), connectTo(tokens)}, proxy.requests(), "one tunnel each, used twice")
}

func TestDeliveryThroughTinyproxy(t *testing.T) {
	t.Parallel()
	address, stop := startTinyproxy(t)
	cluster := harness.Start(t, noRetries, harness.Env{proxySetting: "http://sender:proxy-password@" + address + "/"})
	api := cluster.API()
	var endpoints []harness.Endpoint
	for _, receiver := range []*harness.Receiver{cluster.NewReceiver(), cluster.NewTLSReceiver()} {
		endpoint := api.CreateEndpoint(receiver.URL)
		request := receiver.WaitForEvent(api.Publish("invoice.paid", `{}`).ID)
		assert.NoError(t, request.Verify(endpoint.Secret))
		assert.Empty(t, request.Header.Get("Proxy-Authorization"))
		endpoints = append(endpoints, endpoint)
	}

	cluster.Node().Restart(harness.Env{proxySetting: "http://sender:wrong-password@" + address})
	assert.Contains(t, tryEndpoint(api, endpoints[0], harness.Object{}).Error, "egress proxy refused with status 40")

	stop()
	delivery := api.WaitForAttempts(api.Publish("invoice.paid", `{}`), endpoints[1], 1)
	assert.Equal(t, "pending", delivery.Status, "nothing goes round a proxy that is down")
	assert.Contains(t, delivery.Attempts[0].Error, "egress proxy unavailable")
	assert.NotContains(t, delivery.Attempts[0].Error, address)

	refused := cluster.RunWith(harness.Env{proxySetting: "socks5://sender:proxy-password@" + address}, "serve")
	assert.NotZero(t, refused.ExitCode())
	assert.Contains(t, refused.Stderr(), proxySetting)
	assert.NotContains(t, refused.Stderr(), "proxy-password")
}

func startTinyproxy(t *testing.T) (address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	config := filepath.Join(t.TempDir(), "tinyproxy.conf")
	require.NoError(t, os.WriteFile(config,
		fmt.Appendf(nil, "Listen 127.0.0.1\nPort %d\nTimeout 600\nBasicAuth sender proxy-password\n", listener.Addr().(*net.TCPAddr).Port), 0o600))

	proxy := exec.Command("tinyproxy", "-d", "-c", config)
	require.NoError(t, proxy.Start(), "this test needs tinyproxy")
	stop = sync.OnceFunc(func() {
		_ = proxy.Process.Kill()
		_ = proxy.Wait()
	})
	t.Cleanup(stop)
	harness.WaitFor(t, "tinyproxy to listen", func() bool {
		conn, err := net.Dial("tcp", listener.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return listener.Addr().String(), stop
}
