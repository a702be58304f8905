package service

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
)

// Optional tells a field that was left out from one that was set to null, which clears it.
type Optional[T any] struct {
	Given bool
	Value T
}

// Set is an Optional that was given.
func Set[T any](value T) Optional[T] { return Optional[T]{true, value} }

// IsZero leaves the field out of JSON if it was not given.
func (o Optional[T]) IsZero() bool { return !o.Given }

// MarshalJSON implements json.Marshaler.
func (o Optional[T]) MarshalJSON() ([]byte, error) { return json.Marshal(o.Value) }

// UnmarshalJSON implements json.Unmarshaler.
func (o *Optional[T]) UnmarshalJSON(text []byte) error {
	o.Given = true
	return json.Unmarshal(text, &o.Value)
}

// Schema implements huma.SchemaProvider.
func (Optional[T]) Schema(registry huma.Registry) *huma.Schema {
	schema := *huma.SchemaFromType(registry, reflect.TypeFor[T]())
	schema.Nullable = true
	return &schema
}

// Time is a time as a caller wrote it: a string, or Unix seconds as a number.
type Time string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || text[0] == 'n' {
		return json.Unmarshal(text, (*string)(t))
	}
	*t = Time(text)
	return nil
}

// Schema implements huma.SchemaProvider.
func (Time) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}

// parseRange reads since and until, either of which may be empty.
func parseRange(sinceText, untilText string) (since, until time.Time, err error) {
	if sinceText != "" {
		if since, err = domain.ParseTime("since", sinceText); err != nil {
			return since, until, err
		}
	}
	if untilText != "" {
		if until, err = domain.ParseTime("until", untilText); err == nil && until.Before(since) {
			err = domain.InvalidParam("until", "is before since")
		}
	}
	return since, until, err
}

// Object is a JSON object that passes through as written.
type Object json.RawMessage

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) { return json.RawMessage(o).MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler. It takes null for nothing.
func (o *Object) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	return (*json.RawMessage)(o).UnmarshalJSON(text)
}

// Schema implements huma.SchemaProvider.
func (Object) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: true}
}

var (
	validatorMu sync.Mutex
	validator   = huma.NewModelValidator()
)

// validate holds params to the rules in their tags, which are also the OpenAPI
// document's, however the params came in.
func validate(params any) error {
	var value any
	text, err := json.Marshal(params)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		return domain.Refuse(domain.Invalid, "invalid_parameter", "", "a number is out of range")
	}
	validatorMu.Lock()
	defer validatorMu.Unlock()
	for _, err := range validator.Validate(reflect.TypeOf(params), value) {
		if detail, ok := errors.AsType[*huma.ErrorDetail](err); ok {
			return BrokenRule(detail)
		}
	}
	return nil
}

// BrokenRule words a breach of a tag's rule. It leaves out the value, which may be a secret.
func BrokenRule(detail *huma.ErrorDetail) *domain.Error {
	param := detail.Location
	for _, place := range []string{"body", "query", "path", "header"} {
		if rest, ok := strings.CutPrefix(param+".", place+"."); ok {
			param = strings.TrimSuffix(rest, ".")
			break
		}
	}
	param, message := domain.Excerpt(param, domain.MaxNameBytes), detail.Message
	if missing, ok := strings.CutPrefix(message, "expected required property "); ok {
		return domain.InvalidParam(strings.TrimPrefix(param+"."+strings.TrimSuffix(missing, " to be present"), "."), "is required")
	}
	switch {
	case message == "unexpected property", message == "unknown query parameter":
		return UnknownParam(param)
	case param == "":
		return domain.Refuse(domain.Invalid, "invalid_parameter", "", "the body is not valid: %s", message)
	default:
		return domain.InvalidParam(param, "is not valid: %s", message)
	}
}

// UnknownParam refuses a field that the request does not have.
func UnknownParam(param string) *domain.Error {
	return domain.Refuse(domain.Invalid, "unknown_parameter", param, "%s is not a field of this request: remove it, or check its spelling", param)
}

// idempotency ties a key to the request that it came with. The request may hold a password,
// so the key salts its hash and is itself hashed: a dump has nothing to check a guess against.
func idempotency(c Caller, kind, key string, request ...any) (projections.Idempotency, error) {
	if key == "" {
		return projections.Idempotency{}, nil
	}
	if err := domain.CheckText("Idempotency-Key", key, domain.MaxNameBytes); err != nil {
		return projections.Idempotency{}, err
	}
	hash := sha256.New()
	err := json.NewEncoder(hash).Encode(append(request, key))
	return projections.NewIdempotency(c.Scope, kind, fmt.Sprintf("%x", sha256.Sum256([]byte(key))), hash.Sum(nil)), err
}
