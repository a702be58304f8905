package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

const jsonType = "application/json"

func openAPIConfig() huma.Config {
	format := huma.Format{Marshal: encode, Unmarshal: decodeChecked}
	return huma.Config{
		Formats: map[string]huma.Format{jsonType: format, "json": format}, DefaultFormat: jsonType,
		RejectUnknownQueryParameters: true, // a misspelt filter would silently select everything
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Hooklog", Version: "1", Description: "Publish events, and manage the endpoints that receive them as signed webhooks.",
				License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
			},
			Servers:        []*huma.Server{{URL: "/"}},
			OnAddOperation: []huma.AddOpFunc{describeBody, describeProblems},
			Security:       []map[string][]string{{"key": {}}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
				SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer", Description: "The root key, or an issued one."}},
			},
		},
	}
}

// describeProblems gives an operation the two error responses that all share.
func describeProblems(document *huma.OpenAPI, operation *huma.Operation) {
	content := describeContent(document, problemType, reflect.TypeFor[Problem]())
	document.Components.Responses = map[string]*huma.Response{
		"Refused": {Description: "The request was refused, and nothing was stored. After a 429, wait as long as Retry-After says.", Content: content},
		"Failed":  {Description: "Hooklog could not answer. After a 503, wait as long as Retry-After says.", Content: content},
	}
	maps.DeleteFunc(operation.Responses, func(status string, _ *huma.Response) bool { return !strings.HasPrefix(status, "2") })
	operation.Responses["4XX"] = &huma.Response{Ref: "#/components/responses/Refused"}
	operation.Responses["5XX"] = &huma.Response{Ref: "#/components/responses/Failed"}
}

func describeContent(document *huma.OpenAPI, mediaType string, of reflect.Type) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: document.Components.Schemas.Schema(of, true, "")}}
}

// OpenAPI is the document that describes the routes.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

func (a *API) openAPIRoute() {
	document := sync.OnceValues(func() ([]byte, error) { return json.MarshalIndent(a.huma.OpenAPI(), "", "  ") })
	a.Router.Methods(http.MethodGet).Path("/openapi.json").HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		text, err := document()
		if err != nil {
			a.refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", jsonType)
		_, _ = w.Write(text)
	})
}
