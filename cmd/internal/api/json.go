package api

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

// Payloads pass through both ways untouched.
var (
	asSent   = json.JoinOptions(domain.AsSent...)
	encoding = json.JoinOptions(asSent, jsontext.PreserveRawStrings(true), json.Deterministic(true))
	strictly = json.JoinOptions(asSent, json.RejectUnknownMembers(true))
)

// decodeChecked reads a body that huma has held to its schema, where 8.0 is as good an integer as 8.
func decodeChecked(body []byte, into any) error {
	return json.Unmarshal(body, into, asSent, wholeNumbers)
}

var wholeNumbers = json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, whole *int) error {
	var number float64
	err := json.UnmarshalDecode(decoder, &number)
	*whole = int(number)
	return err
}))

func encode(w io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, encoding), value, encoding)
}

// decode reads a body, and words what is wrong with it. No error quotes a value, which may be a secret.
func decode(body []byte, into any) error {
	err := json.Unmarshal(body, into, strictly)
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*domain.Error](err); ok {
		return refusal
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || !jsontext.Value(body).IsValid(asSent) {
		return malformed(body)
	}
	param := paramAt(semantic.JSONPointer)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return service.UnknownParam(param)
	case param == "":
		return domain.Refuse(domain.Invalid, "invalid_parameter", "", "the body must be a JSON object")
	default:
		return domain.InvalidParam(param, "must be %s", jsonTypeOf(semantic.GoType))
	}
}

// malformed says where a body stops being JSON, or is nil if it does not.
func malformed(body []byte) error {
	if len(body) == 0 {
		return domain.Refuse(domain.Malformed, "invalid_json", "", "the body is empty: send a JSON object")
	}
	err := json.Unmarshal(body, new(jsontext.Value), asSent)
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	return domain.Refuse(domain.Malformed, "invalid_json", "", "the body is not valid JSON: at byte %d, %v", syntax.ByteOffset, syntax.Err)
}

// paramAt spells /events/3/type as events[3].type.
func paramAt(pointer jsontext.Pointer) (param string) {
	for token := range pointer.Tokens() {
		switch _, err := strconv.Atoi(token); {
		case param == "":
			param = token
		case err == nil:
			param += fmt.Sprintf("[%s]", token)
		default:
			param += "." + token
		}
	}
	return domain.Excerpt(param, domain.MaxNameBytes)
}

func jsonTypeOf(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Float64:
		return "a number no larger than 1e308"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
