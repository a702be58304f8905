// Package e2e tests the hooklog binary from outside, through its documented
// surface: the API, the SQL functions, the commands and what receivers get.
package e2e

import (
	"os"
	"testing"

	"github.com/hooklog/hooklog/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
