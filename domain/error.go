package domain

import (
	"errors"
	"fmt"
)

// Fault is the class of an Error. The API turns it into a status code.
type Fault int

// The classes of Error.
const (
	Malformed Fault = iota + 1
	Unauthenticated
	Forbidden
	Missing
	Conflict
	Gone
	TooLarge
	Invalid
	Overloaded
	Unavailable
)

// Error is a refusal that is safe to show to the caller. Any other error is
// internal and is only logged.
type Error struct {
	Fault  Fault
	Code   string // stable, for programs
	Param  string // the field at fault, if there is one
	Detail string // what is wrong and how to mend it
}

func (e *Error) Error() string { return e.Detail }

// Refuse builds an Error.
func Refuse(fault Fault, code, param, format string, args ...any) *Error {
	return &Error{Fault: fault, Code: code, Param: param, Detail: fmt.Sprintf(format, args...)}
}

// InvalidParam refuses a field's value. The detail starts with the field's name.
func InvalidParam(param, format string, args ...any) *Error {
	return Refuse(Invalid, "invalid_parameter", param, "%s %s", param, fmt.Sprintf(format, args...))
}

// NotFound reads the same whether the thing is absent or belongs to someone else.
func NotFound(noun, id string) *Error {
	return Refuse(Missing, "not_found", "", "no such %s: %.140q", noun, id)
}

// Within places a refusal inside a larger request: "type" becomes "events[3].type".
func Within(path string, err error) error {
	refusal, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	param := path
	if refusal.Param != "" {
		param += "." + refusal.Param
	}
	return Refuse(refusal.Fault, refusal.Code, param, "%s: %s", path, refusal.Detail)
}
