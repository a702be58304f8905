package pgtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ory/dockertest/v3"
	"github.com/ory/dockertest/v3/docker"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEngineThatDoesNotAnswerIsReported(t *testing.T) {
	t.Parallel()
	_, err := startContainerOn(t.Context(), fakeEngine(t, http.NotFound), nil)
	assert.ErrorContains(t, err, "reach the Docker engine")
}

func TestTheContainerIsPublishedOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	type creation struct {
		Cmd        []string
		HostConfig docker.HostConfig
	}
	requests := make(chan creation, 1)
	pool := fakeEngine(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/containers/create") {
			_, _ = w.Write([]byte(`{"ApiVersion":"1.43"}`))
			return
		}
		var request creation
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		requests <- request
		http.Error(w, "seen enough", http.StatusInternalServerError)
	})

	_, err := startContainerOn(t.Context(), pool, map[string]string{"max_connections": "500"})
	require.ErrorContains(t, err, "seen enough")
	request := <-requests
	assert.Equal(t, []string{"postgres", "-c", "max_connections=500"}, request.Cmd)
	assert.False(t, request.HostConfig.PublishAllPorts)
	assert.Equal(t, map[docker.Port][]docker.PortBinding{containerPort: {{HostIP: "127.0.0.1"}}}, request.HostConfig.PortBindings)
}

func fakeEngine(t *testing.T, handler http.HandlerFunc) *dockertest.Pool {
	t.Helper()
	engine := httptest.NewServer(handler)
	t.Cleanup(engine.Close)
	client, err := docker.NewClient(engine.URL)
	require.NoError(t, err)
	return &dockertest.Pool{Client: client}
}
