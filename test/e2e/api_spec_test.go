package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/test/harness"
)

// apiSpec is the OpenAPI document that a node serves.
type apiSpec struct {
	Paths map[string]map[string]struct {
		RequestBody struct {
			Content map[string]struct{ Example json.RawMessage }
		}
	}
	compiler *jsonschema.Compiler
}

const apiSpecURL = "hooklog:///openapi.json"

func readAPISpec(t *testing.T, api *harness.Client) *apiSpec {
	t.Helper()
	response := api.WithHeader("Authorization", "").Get("/openapi.json").Expect(http.StatusOK)
	spec := harness.Decode[*apiSpec](response)
	spec.compiler = jsonschema.NewCompiler()
	spec.compiler.AssertFormat()
	require.NoError(t, spec.compiler.AddResource(apiSpecURL, harness.Decode[any](response)))
	return spec
}

// routes lists the operations, as "GET /v1/events".
func (s *apiSpec) routes() (routes []string) {
	for path, operations := range s.Paths {
		for method := range operations {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	return routes
}

// example is a route's request body, or empty if it takes none.
func (s *apiSpec) example(route string) string {
	method, path, _ := strings.Cut(route, " ")
	return string(s.Paths[path][strings.ToLower(method)].RequestBody.Content["application/json"].Example)
}

// assertDescribes holds a JSON response to the schema that the document gives it.
func (s *apiSpec) assertDescribes(t *testing.T, route string, response *harness.Response) {
	t.Helper()
	if response.Header.Get("Content-Type") != "application/json" {
		return
	}
	method, path, _ := strings.Cut(route, " ")
	schema, err := s.compiler.Compile(fmt.Sprintf("%s#/paths/%s/%s/responses/%d/content/application~1json/schema",
		apiSpecURL, url.PathEscape(strings.ReplaceAll(path, "/", "~1")), strings.ToLower(method), response.Status))
	require.NoError(t, err)
	body, err := jsonschema.UnmarshalJSON(bytes.NewReader(response.Body))
	require.NoError(t, err)
	assert.NoError(t, schema.Validate(body), "%s", response)
}
