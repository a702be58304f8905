package harness

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is long enough for a dead node's leases to run
// out on a busy machine; only a failing test spends it.
const Patience = time.Minute

// WaitFor polls until the condition holds. The condition runs on the caller's
// goroutine, so unlike testify's Eventually it may fail the test itself.
func WaitFor(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !condition(); pause = min(2*pause, 50*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s after %s", what, Patience)
		}
		time.Sleep(pause)
	}
}
