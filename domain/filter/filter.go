// Package filter compiles and evaluates the CEL expressions by which customers
// choose their events.
package filter

import (
	"errors"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"

	"github.com/hooklog/hooklog/domain"
)

const (
	maxSourceBytes = 4096
	maxNesting     = 64
	maxRegexSize   = 500 // instructions; one match cannot be interrupted

	// maxCost is in CEL's units, about one an operation. It is the bound that
	// filters meet, and gives the same verdict on any machine.
	maxCost = 250_000
	// maxTime catches what CEL's costs underrate, such as comparing large objects.
	// It is long, so that a busy machine does not fail a fair filter.
	maxTime = 2 * time.Second
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(append(declarations(),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		cel.ParserRecursionLimit(maxNesting), cel.RegexProgramSizeLimit(maxRegexSize),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals()),
	)...)
})

// Filter is a compiled expression. It is safe for concurrent use, and evaluates one event at a time.
type Filter struct {
	source  string
	ast     *cel.Ast
	program cel.Program

	mu    sync.Mutex
	meter meter
}

// Clean is an expression as it is stored: without what an editor or a paste puts around it.
func Clean(source string) string { return strings.TrimSpace(strings.TrimPrefix(source, "\uFEFF")) }

// Compile checks an expression. Its refusal gives the line and column of the first mistake.
func Compile(source string) (*Filter, error) {
	if err := domain.CheckText("filter", source, maxSourceBytes); err != nil {
		return nil, err
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Parse(source)
	if issues.Err() == nil {
		markBuilt(ast.NativeRep())
		ast, issues = env.Check(ast)
	}
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, invalid("is not valid%s: %s", at(first.Location), strings.TrimSuffix(first.Message, " (in container '')"))
	}
	if result := ast.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, invalid("must be true or false, such as data.object.amount > 1000, but is of type %s", result)
	}
	f := &Filter{source: source, ast: ast}
	f.program, err = env.Program(ast, cel.CostTracking(&f.meter), cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, invalid("is not valid: %v", err)
	}
	return f, nil
}

func invalid(format string, args ...any) error {
	refusal := domain.InvalidParam("filter", format, args...)
	refusal.Code = "invalid_filter"
	return refusal
}

// Match reports whether the event passes. Its error says why the filter failed
// on this event, and never quotes the event, so it may outlive an erasure.
func (f *Filter) Match(event *domain.Event) (bool, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.meter.deadline = time.Now().Add(maxTime)
	result, _, err := f.program.Eval(variables(event, &f.meter))
	if err != nil {
		return false, f.explain(err)
	}
	passes, ok := result.(types.Bool)
	if !ok {
		return false, errors.New("the filter gave a value of type " + result.Type().TypeName() + ", not true or false")
	}
	return bool(passes), nil
}
