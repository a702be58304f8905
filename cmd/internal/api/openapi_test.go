package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/cmd/internal/service"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

const committedDocument = "../../../docs/openapi.json"

func servedDocument(t *testing.T) []byte {
	t.Helper()
	response := httptest.NewRecorder()
	New(t.Context(), new(service.Service), zerolog.Nop()).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	require.Equal(t, http.StatusOK, response.Code)
	return append(response.Body.Bytes(), '\n')
}

func TestTheCommittedDocumentIsCurrent(t *testing.T) {
	served := servedDocument(t)
	if *update {
		require.NoError(t, os.WriteFile(committedDocument, served, 0o644))
	}
	committed, err := os.ReadFile(committedDocument)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(served, committed), "docs/openapi.json is stale: do not edit it, run make openapi")
}

// The end-to-end test of who may use each route reads them from the document.
func TestTheDocumentHasEveryRouteThatIsServed(t *testing.T) {
	a := New(t.Context(), new(service.Service), zerolog.Nop())
	var document struct{ Paths map[string]map[string]any }
	require.NoError(t, json.Unmarshal(servedDocument(t), &document))

	var undescribed []string
	require.NoError(t, a.Router.Walk(func(route *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, pathErr := route.GetPathTemplate()
		methods, methodsErr := route.GetMethods()
		for _, method := range methods {
			if document.Paths[path][strings.ToLower(method)] == nil {
				undescribed = append(undescribed, method+" "+path)
			}
		}
		return errors.Join(pathErr, methodsErr)
	}))
	assert.Equal(t, []string{"GET /openapi.json"}, undescribed)
}

func TestEveryRequestBodyHasAnExample(t *testing.T) {
	var document struct {
		Paths map[string]map[string]struct {
			RequestBody struct {
				Content map[string]struct{ Example any }
			}
		}
	}
	require.NoError(t, json.Unmarshal(servedDocument(t), &document))

	bodies := 0
	for path, operations := range document.Paths {
		for method, operation := range operations {
			for _, content := range operation.RequestBody.Content {
				bodies++
				assert.NotNil(t, content.Example, "%s %s: add one to requestExamples", method, path)
			}
		}
	}
	assert.Len(t, requestExamples, bodies)
}
