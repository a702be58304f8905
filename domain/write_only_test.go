package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/domain"
)

func TestAWriteOnlyValueIsKnownHoweverItIsEchoed(t *testing.T) {
	_, basicAuth, err := domain.ParseURL("url", "https://token-as-user@example.com", domain.Live)
	require.NoError(t, err)
	credentials := domain.Credentials{BasicAuth: basicAuth, Headers: map[string]string{"X-Token": "Bearer a/b+c&d=", "X-Version": "v2/a"}}

	assert.Subset(t, credentials.WriteOnly(), []string{
		"token-as-user", "a/b+c&d=", `a\/b+c&d=`, `a/b+c\u0026d=`, `a/b+c\u0026d\u003d`, `a/b\u002Bc\u0026d=`, "a%2Fb%2Bc%26d%3D", "a/b+c&amp;d=",
	})
	assert.NotContains(t, credentials.WriteOnly(), "v2%2Fa")
}
