// Package harness runs the real hooklog binary against real Postgres, for tests
// that see Hooklog only as its users do.
//
//	cluster := harness.Start(t)
//	api, receiver := cluster.API(), cluster.NewReceiver()
//	endpoint := api.CreateEndpoint(receiver.URL)
//	api.Publish("invoice.paid", `{"id":"in_1"}`)
//	require.NoError(t, receiver.Wait(1)[0].Verify(endpoint.Secret))
//
// Methods fail the test instead of returning errors, so call them from the
// test's goroutine. Those named Try… return errors and may be called from any.
package harness

import (
	"fmt"
	"os"
	"testing"

	"github.com/hooklog/hooklog/test/pgtest"
)

// Main runs a package's tests. Call it from TestMain:
//
//	func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "hooklog-binary-")
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		return 1
	}
	defer func() { _ = os.RemoveAll(dir) }()

	binaryDir = dir
	return pgtest.Main(m)
}
