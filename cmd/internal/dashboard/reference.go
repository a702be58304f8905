package dashboard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

// referenceSection is the routes of one tag of the OpenAPI document.
type referenceSection struct {
	Tag    string
	Routes []referenceRoute
}

type referenceRoute struct {
	*huma.Operation
	Parameters, Body, Answer []referenceField
}

type referenceField struct {
	Name, Type, Description string
	Required                bool
}

func (v *visit) showReference() error {
	return v.render("reference", data{"Sections": v.reference()})
}

// firstTags are what most readers come for.
var firstTags = []string{"Events", "Endpoints", "Deliveries", "Replays"}

// lazyReference reads the document when first asked, by which time every route is in it.
func lazyReference(document *huma.OpenAPI) func() []referenceSection {
	return sync.OnceValue(func() (sections []referenceSection) {
		byTag := map[string][]referenceRoute{}
		for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
			item := document.Paths[path]
			for _, operation := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
				if operation != nil {
					byTag[operation.Tags[0]] = append(byTag[operation.Tags[0]], describeRoute(document.Components.Schemas, operation))
				}
			}
		}
		for _, tag := range slices.Concat(firstTags, slices.Sorted(maps.Keys(byTag))) {
			if routes := byTag[tag]; routes != nil {
				sections = append(sections, referenceSection{tag, routes})
				delete(byTag, tag)
			}
		}
		return sections
	})
}

func describeRoute(schemas huma.Registry, operation *huma.Operation) referenceRoute {
	route := referenceRoute{Operation: operation}
	for _, param := range operation.Parameters {
		route.Parameters = append(route.Parameters,
			referenceField{param.Name, param.In + ", " + typeOf(schemas, param.Schema), param.Description, param.Required})
	}
	if operation.RequestBody != nil {
		route.Body = fieldsOf(schemas, operation.RequestBody.Content)
	}
	success := slices.Min(slices.Collect(maps.Keys(operation.Responses)))
	route.Answer = fieldsOf(schemas, operation.Responses[success].Content)
	return route
}

func fieldsOf(schemas huma.Registry, content map[string]*huma.MediaType) (fields []referenceField) {
	media := content["application/json"]
	if media == nil || media.Schema == nil {
		return nil
	}
	schema := resolve(schemas, media.Schema)
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		property := schema.Properties[name]
		fields = append(fields, referenceField{name, typeOf(schemas, property), property.Description, slices.Contains(schema.Required, name)})
	}
	return fields
}

func resolve(schemas huma.Registry, schema *huma.Schema) *huma.Schema {
	if schema.Ref != "" {
		return schemas.SchemaFromRef(schema.Ref)
	}
	return schema
}

func typeOf(schemas huma.Registry, schema *huma.Schema) string {
	var choices []string
	for _, value := range schema.Enum {
		choices = append(choices, fmt.Sprintf(`"%v"`, value))
	}
	for _, alternative := range slices.Concat(schema.AnyOf, schema.OneOf) {
		choices = append(choices, typeOf(schemas, alternative))
	}
	if schema.Items != nil {
		return "array of " + typeOf(schemas, schema.Items)
	}
	return cmp.Or(strings.Join(choices, " or "), resolve(schemas, schema).Type)
}
