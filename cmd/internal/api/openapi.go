package api

import (
	"encoding/json"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	jsonv2 "github.com/go-json-experiment/json"
)

const jsonType = "application/json"

func openAPIConfig() huma.Config {
	format := huma.Format{Marshal: encode, Unmarshal: func(body []byte, into any) error { return jsonv2.Unmarshal(body, into, asSent) }}
	return huma.Config{
		Formats: map[string]huma.Format{jsonType: format, "json": format}, DefaultFormat: jsonType,
		RejectUnknownQueryParameters: true, // a misspelt filter would silently select everything
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info: &huma.Info{
				Title: "Hooklog", Version: "1", Description: "Publish events, and manage the endpoints that receive them as signed webhooks.",
				License: &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
			},
			Servers:  []*huma.Server{{URL: "/"}},
			Security: []map[string][]string{{"key": {}}},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer),
				SecuritySchemes: map[string]*huma.SecurityScheme{"key": {Type: "http", Scheme: "bearer", Description: "The root key, or an issued one."}},
			},
		},
	}
}

// OpenAPI is the document that describes the routes.
func (a *API) OpenAPI() *huma.OpenAPI { return a.huma.OpenAPI() }

func (a *API) openAPIRoute() {
	document := sync.OnceValues(func() ([]byte, error) { return json.MarshalIndent(a.OpenAPI(), "", "  ") })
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
