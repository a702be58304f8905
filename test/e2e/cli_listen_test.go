package e2e

import (
	"io"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

func (s shell) listen(args ...string) *harness.Process {
	process := s.start(append([]string{"listen"}, args...)...)
	awaitStderr(s.t, process, "Ready")
	return process
}

func awaitStdout(t *testing.T, process *harness.Process, text string) {
	t.Helper()
	harness.WaitFor(t, process.String()+" to print "+text, func() bool { return strings.Contains(process.Stdout(), text) })
}

func TestListenCommand(t *testing.T) {
	withShells(t, map[string]func(*testing.T, shell){
		"forwards what a delivery would carry, signed with a lasting secret": func(t *testing.T, sh shell) {
			app, endpoint := sh.NewReceiver(harness.Status(500), harness.OK), sh.NewReceiver()
			sh.API().CreateEndpoint(endpoint.URL)
			secret := strings.TrimSpace(sh.ok("listen", "--print-secret"))
			listen := sh.listen("--forward-to", strings.TrimPrefix(app.URL, "http://"), "--events", "invoice.*")

			sh.API().In(sh.Org, "live").Publish("invoice.paid", `{}`)
			sh.API().Publish("user.created", `{}`)
			first, second := sh.API().Publish("invoice.paid", `{"z":1.10,"a":"<é>"}`), sh.API().Publish("invoice.sent", `{}`)
			awaitStdout(t, listen, second.ID)
			listen.Signal(os.Interrupt)

			assert.Regexp(t, `^\S+  `+first.ID+`  invoice.paid  500 Internal Server Error  \d+ ms\n.*200 OK.*\n$`, listen.ExpectExit(0).Stdout())
			assert.Contains(t, listen.Stderr(), secret)
			require.Equal(t, []string{first.ID, second.ID}, app.EventIDs())
			forwarded, delivered := app.Requests()[0], endpoint.WaitForEvent(first.ID)
			assert.NoError(t, forwarded.Verify(secret))
			assert.Equal(t, delivered.Body, forwarded.Body)
			for name := range delivered.Header {
				assert.Contains(t, forwarded.Header, name)
			}
		},
		"catches up from a time, and prints JSON": func(t *testing.T, sh shell) {
			sh.API().Publish("too.early", `{}`)
			first, second := sh.API().Publish("a.b", `{}`), sh.API().Publish("a.b", `{}`)
			listen := sh.listen("--print-json", "--since", first.CreatedAt.Format(time.RFC3339Nano))
			third := sh.API().Publish("a.b", `{}`)

			awaitStdout(t, listen, third.ID)
			assert.Equal(t, first.JSON+"\n"+second.JSON+"\n"+third.JSON+"\n", listen.Stdout())
		},
		"hears live events if asked, until its key is revoked": func(t *testing.T, sh shell) {
			key := sh.API().IssueKey(sh.Org, "live", "member")
			listen := sh.listen("--live", "--key", key.Key, "--since", "1h")

			awaitStdout(t, listen, sh.API().In(sh.Org, "live").Publish("a.b", `{}`).ID)
			sh.API().In(sh.Org, "live").Do("DELETE", "/v1/keys/"+key.ID, nil).Expect(200)
			assert.Contains(t, listen.ExpectExit(1).Stderr(), "revoked")
		},
	})
}

func TestListenOutlastsASilentLinkAndAStoppedApp(t *testing.T) {
	t.Parallel()
	sh := newShell(t, harness.Start(t))
	link := newCuttableLink(t, strings.TrimPrefix(sh.Node().URL(), "http://"))
	appAddress, openApp := closedPort(t)
	listen := sh.listen("--server", "http://"+link.address, "--forward-to", appAddress)

	link.cut() // before it has seen any event
	events := sh.API().PublishMany("invoice.paid", 5)
	awaitStderr(t, listen, "No connection to Hooklog")
	link.restore()
	awaitStderr(t, listen, "Reconnected")

	awaitStderr(t, listen, "The app did not take "+events[0].ID)
	app := sh.NewReceiverWith(func(server *httptest.Server) {
		require.NoError(t, server.Listener.Close())
		server.Listener = openApp()
		server.Start()
	})
	awaitStdout(t, listen, events[4].ID)
	assert.Equal(t, harness.IDs(events), app.EventIDs())

	app.Script(harness.HangUp, harness.Status(502), harness.OK) // it dies with a request in hand, and restarts behind a proxy
	last := sh.API().Publish("invoice.paid", `{}`)
	awaitStdout(t, listen, last.ID)
	assert.Equal(t, "3", app.Requests()[7].Header.Get("Hooklog-Attempt"))
	assert.Equal(t, 6, strings.Count(listen.Stdout(), "200 OK"))
}

// closedPort refuses connections until it is opened. It stays bound meanwhile, so that nothing else can get it.
func closedPort(t *testing.T) (address string, open func() net.Listener) {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	file := os.NewFile(uintptr(socket), "closed port")
	t.Cleanup(func() { file.Close() })
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	listener, err := net.FileListener(file)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })

	return listener.Addr().String(), func() net.Listener {
		require.NoError(t, syscall.Listen(socket, syscall.SOMAXCONN))
		return listener
	}
}

// cuttableLink relays TCP. A cut loses the open connections without a word to
// either end, and holds new ones until the link is restored.
type cuttableLink struct {
	address string
	down    sync.RWMutex // locked while cut
	cuts    int
}

func newCuttableLink(t *testing.T, upstream string) *cuttableLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	link := &cuttableLink{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.relay(client, upstream)
		}
	}()
	return link
}

func (l *cuttableLink) cut()     { l.down.Lock(); l.cuts++ }
func (l *cuttableLink) restore() { l.down.Unlock() }

// cutsSoFar waits until the link is up.
func (l *cuttableLink) cutsSoFar() int {
	l.down.RLock()
	defer l.down.RUnlock()
	return l.cuts
}

func (l *cuttableLink) relay(client net.Conn, upstream string) {
	defer client.Close()
	cuts := l.cutsSoFar()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := server.Read(buffer)
			if err != nil || l.cutsSoFar() != cuts {
				return
			}
			_, _ = client.Write(buffer[:n])
		}
	}()
	_, _ = io.Copy(server, client)
}
