package domain

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// EventType is an entry of the catalog. Its id is the type's name.
type EventType struct {
	Meta
	Description string             `json:"description"`
	Versions    []EventTypeVersion `json:"versions"` // the current one first

	schemas sync.Map // compiled, by version
}

// EventTypeVersion is one line of a type's changelog. Its JSON is kept as
// text, with the key order and digits that the operator gave.
type EventTypeVersion struct {
	Version    string   `json:"version"`
	Schema     string   `json:"schema,omitempty"`
	Example    string   `json:"example"`
	ChangeNote string   `json:"change_note,omitempty"`
	Created    Position `json:"created"`
}

// Kind implements Object.
func (*EventType) Kind() Kind { return KindEventType }

// Current is the version that events take by default.
func (t *EventType) Current() EventTypeVersion { return t.Versions[0] }

// HasExample is false if the current version was given none, and its schema refuses the {} that stands in.
func (t *EventType) HasExample() bool {
	return t.Check(t.Current().Version, []byte(t.Current().Example)) == nil
}

// Check holds data to the schema of a version. A version that the catalog does
// not know is held to the current one.
func (t *EventType) Check(version string, data []byte) error {
	chosen := t.Current()
	for _, candidate := range t.Versions {
		if candidate.Version == version {
			chosen = candidate
		}
	}
	if chosen.Schema == "" {
		return nil
	}
	schema, compiled := t.schemas.Load(chosen.Version)
	if !compiled {
		var err error
		if schema, err = CompileSchema(chosen.Schema); err != nil {
			return err
		}
		t.schemas.Store(chosen.Version, schema)
	}
	return CheckSchema(schema.(*jsonschema.Schema), "data", data)
}

// CompileSchema compiles a JSON Schema that stands on its own.
func CompileSchema(text string) (*jsonschema.Schema, error) {
	const location = "hooklog:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default one reads file:// references
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = compiler.AddResource(location, document)
	}
	var schema *jsonschema.Schema
	if err == nil {
		schema, err = compiler.Compile(location)
	}
	if err != nil {
		return nil, InvalidParam("schema", "must be a JSON Schema with no references outside itself: %s", Excerpt(err.Error(), 500))
	}
	return schema, nil
}

// CheckSchema refuses data that breaks the schema, and names the first field that does.
func CheckSchema(schema *jsonschema.Schema, param string, data []byte) (err error) {
	// The library panics on a number such as 1e9999999. In a committed emit, that would stop every node in turn.
	defer func() {
		if recover() != nil {
			err = Refuse(Invalid, "schema_violation", param, "%s cannot be checked against the event type's schema: look for a number with a huge exponent", param)
		}
	}()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err == nil {
		err = schema.Validate(value)
	}
	violation, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	for len(violation.Causes) > 0 {
		violation = violation.Causes[0]
	}
	path := slices.Clone(violation.InstanceLocation)
	switch broken := violation.ErrorKind.(type) {
	case *kind.Required:
		path = append(path, broken.Missing[0])
	case *kind.AdditionalProperties:
		path = append(path, broken.Properties[0])
	}
	field := Excerpt(param+spellPath(value, path), MaxNameBytes)
	return Refuse(Invalid, "schema_violation", field,
		"%s breaks the event type's schema: %s", field, Excerpt(violation.BasicOutput().Error.String(), 300))
}

// spellPath writes a place within a value as other refusals do: .lines[1].amount.
func spellPath(value any, path []string) (spelled string) {
	for _, step := range path {
		switch parent := value.(type) {
		case []any:
			index, _ := strconv.Atoi(step)
			spelled, value = spelled+"["+step+"]", parent[index]
		case map[string]any:
			spelled, value = spelled+"."+step, parent[step]
		}
	}
	return spelled
}
