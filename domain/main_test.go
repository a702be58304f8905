package domain_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/domain"
)

// TestMain seeds the property tests, so that a run can be repeated. -rapid.seed=0 draws a new seed.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// requireRefusal requires an error that is fit to show, and that names the field. It returns the detail.
func requireRefusal(t require.TestingT, err error, param string, about ...any) string {
	var refusal *domain.Error
	require.ErrorAs(t, err, &refusal, about...)
	require.Equal(t, param, refusal.Param, about...)
	require.Contains(t, refusal.Detail, param, about...)
	return refusal.Detail
}
