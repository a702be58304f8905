package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPasswordThatWasNotEncodedEndsUpInNoMessage(t *testing.T) {
	for _, password := range []string{"hunter2", "12/hunter2", "ab/hunter2", "ab@hunter2", "ab#hunter2", "12?hunter2", "ab%hunter2", "ab%40hunter2"} {
		config, err := ParseURL("postgres://app:" + password + "@127.0.0.1:5432/app")
		if err != nil {
			assert.Contains(t, err.Error(), "percent-encode")
			assert.NotContains(t, err.Error(), "hunter2")
			continue
		}
		conn := config.ConnConfig // a failure to connect would show these
		assert.Equal(t, []string{"app", "127.0.0.1", "app"}, []string{conn.User, conn.Host, conn.Database}, password)
	}

	config, err := ParseURL("postgres://app%40server:secret@127.0.0.1/app%40eu")
	require.NoError(t, err)
	assert.Equal(t, "app@eu", config.ConnConfig.Database)
}
