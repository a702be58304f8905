package filter

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
)

var errTooCostly = errors.New("the filter takes too much work on this event: avoid nested loops, and patterns over long text")

// causes words CEL's errors by how they begin. The rest of each may quote the event.
var causes = []struct{ prefix, cause string }{
	{"no such key", "no such key"},
	{"no such overload", "a value has the wrong type for this operation"},
	{"index out of", "no such index"},
	{"division by zero", "division by zero"},
	{"modulus by zero", "division by zero"},
	{"integer overflow", "integer overflow"},
}

func (f *Filter) explain(err error) error {
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return errTooCostly
	}
	place := ""
	if failure, ok := errors.AsType[*types.Err](err); ok {
		place = at(f.ast.NativeRep().SourceInfo().GetStartLocation(failure.NodeID()))
	}
	return fmt.Errorf("the filter failed%s: %s", place, f.cause(err.Error()))
}

func (f *Filter) cause(message string) string {
	if key, ok := strings.CutPrefix(message, "no such key: "); ok && strings.Contains(f.source, key) {
		return message + " (test for it with has())"
	}
	for _, known := range causes {
		if strings.HasPrefix(message, known.prefix) {
			return known.cause
		}
	}
	return "a value cannot be converted or used here"
}

// at words a place in the expression, if there is one. CEL counts columns from zero.
func at(place common.Location) string {
	if place.Line() < 1 {
		return ""
	}
	return fmt.Sprintf(" at line %d, column %d", place.Line(), max(place.Column(), 0)+1)
}
