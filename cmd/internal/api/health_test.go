package api

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"

	"github.com/hooklog/hooklog/cmd/internal/service"
)

func TestAMonitorMayProbeWithHeadOrAQuery(t *testing.T) {
	a := New(t.Context(), new(service.Service), zerolog.Nop())
	assert.HTTPStatusCode(t, a.ServeHTTP, http.MethodHead, "/healthz", nil, http.StatusOK)
	assert.HTTPStatusCode(t, a.ServeHTTP, http.MethodGet, "/healthz", url.Values{"t": {"1"}}, http.StatusOK)
	assert.HTTPStatusCode(t, a.ServeHTTP, http.MethodPost, "/healthz", nil, http.StatusMethodNotAllowed)
}
