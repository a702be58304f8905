package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// runIn runs a program that must succeed.
func runIn(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, output)
}

func buildExample(t *testing.T, name string) string {
	binary := filepath.Join(t.TempDir(), name)
	runIn(t, "../..", "go", "build", "-trimpath", "-buildvcs=false", "-o", binary, "./docs/examples/"+name)
	return binary
}

// copyOut copies the files of a folder of the checkout to the same place under root, so that installing leaves no trace.
func copyOut(t *testing.T, root, folder string) string {
	from, to := filepath.Join("../..", folder), filepath.Join(root, folder)
	entries, err := os.ReadDir(from)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(to, 0o755))
	for _, entry := range entries {
		if entry.Type().IsRegular() && entry.Name() != "orders.jsonl" {
			runIn(t, ".", "cp", filepath.Join(from, entry.Name()), to)
		}
	}
	return to
}

// exampleReceiver is a running program that prints its URL and then a line for each webhook.
type exampleReceiver struct {
	t           *testing.T
	url, output string
}

const exampleSecret = "whsec_c2VjcmV0IG9mIHRoZSBleGFtcGxlcyEh"

func startExampleReceiver(t *testing.T, dir string, args ...string) exampleReceiver {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, output, output
	command.Env = append(os.Environ(), "WEBHOOK_SECRET="+exampleSecret, "PORT=0")
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has killed it

	r := exampleReceiver{t: t, output: output.Name()}
	r.url = regexp.MustCompile(`http://\S+`).FindString(r.await("Receiving webhooks at"))
	return r
}

// await returns all that it has printed, once that holds the text.
func (r exampleReceiver) await(text string) (printed string) {
	r.t.Helper()
	harness.WaitFor(r.t, "the receiver to print "+text, func() bool {
		raw, err := os.ReadFile(r.output)
		require.NoError(r.t, err)
		printed = string(raw)
		return strings.Contains(printed, text)
	})
	return printed
}

func TestTheExampleReceiverPrintsOnlyVerifiedDeliveries(t *testing.T) {
	t.Parallel()
	receiver := startExampleReceiver(t, ".", buildExample(t, "receiver"), "-listen", "127.0.0.1:0")
	api := harness.Start(t).API()
	api.CreateEndpoint(receiver.url, harness.Object{"secret": exampleSecret})
	stranger := api.CreateEndpoint(receiver.url)

	event := api.Publish("invoice.paid", `{"id":"in_1"}`)

	assert.Equal(t, http.StatusBadRequest, api.WaitForAttempts(event, stranger, 1).Attempts[0].ResponseStatus)
	assert.Equal(t, 1, strings.Count(receiver.await("verified "+event.ID+` invoice.paid {"id":"in_1"}`), "verified"))
}

func TestTheExampleShopTellsItsCustomerOfCommittedOrdersOnly(t *testing.T) {
	t.Parallel()
	root, binary := t.TempDir(), buildExample(t, "shop")
	copyOut(t, root, "sdk/node")
	folder := copyOut(t, root, "docs/examples/shop/warehouse")
	runIn(t, folder, "npm", "install", "--offline", "--no-audit")
	warehouse := startExampleReceiver(t, folder, "node", "server.js")
	sh := newShell(t, harness.Start(t))
	shop := func(args ...string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), binary, args...)
		command.Env = []string{"DATABASE_URL=" + sh.DatabaseURL}
		return command
	}

	require.NoError(t, shop("setup").Run())
	require.NoError(t, shop("place", "or_1", sh.Org, "teapot").Run())
	harness.WaitFor(t, "the first event", func() bool { return len(sh.API().Events()) == 1 })
	sh.ok("endpoints", "create", warehouse.url, "--events", "order.*", "--secret", exampleSecret)
	require.NoError(t, shop("place", "or_2", sh.Org, "teapot").Run())
	complaint, err := shop("place", "or_3", sh.Org, "teapot").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(complaint), "reserve a teapot")
	require.NoError(t, shop("ship", "or_1").Run())

	warehouse.await("applied or_2 placed")
	warehouse.await("applied or_1 shipped")
	sh.API().WaitUntilSettled()
	assert.Len(t, sh.API().Events(), 3)
	sh.ok("replay", "--since", "1h", "--only", "all", "--include-earlier")
	harness.WaitFor(t, "two duplicates", func() bool { return strings.Count(warehouse.await("stale or_1 placed"), "duplicate") == 2 })
}

func TestThePythonSDKInstallsFromItsFolderAndVerifiesADelivery(t *testing.T) {
	t.Parallel()
	python, root := pythonThatBuildsOffline(t), t.TempDir()
	copyOut(t, root, "sdk/python/hooklog")
	runIn(t, copyOut(t, root, "sdk/python"), python, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", root, ".")
	cluster := harness.Start(t)
	receiver := cluster.NewReceiver()
	endpoint := cluster.API().CreateEndpoint(receiver.URL)
	request := receiver.WaitForEvent(cluster.API().Publish("invoice.paid", `{"name":"Zoë"}`).ID)
	headers := map[string]string{}
	for name := range request.Header {
		headers[name] = request.Header.Get(name)
	}
	encoded, err := json.Marshal(headers)
	require.NoError(t, err)

	assert.FileExists(t, filepath.Join(root, "hooklog", "py.typed"))
	runIn(t, root, python, "-c", `
import hooklog, json, os, sys
webhook = hooklog.Verifier(sys.argv[1]).verify(json.loads(sys.argv[2]), os.fsencode(sys.argv[3]))
assert webhook.event()["data"]["object"] == {"name": "Zo\u00eb"}`, endpoint.Secret, string(encoded), string(request.Body))
}

func pythonThatBuildsOffline(t *testing.T) string {
	for _, python := range []string{"python3", "/usr/bin/python3"} {
		if exec.Command(python, "-c", "import setuptools, wheel, pip").Run() == nil {
			return python
		}
	}
	require.FailNow(t, "this test needs python3 with pip, setuptools and wheel")
	return ""
}
