package filter

import (
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// CEL charges a flat price for a list, a map or a + of untyped values, and cannot
// interrupt a call. So each .map(a, [a, a]) or .map(a, a + a) would double, for
// nothing, the work of one later comparison, the memory used, or the type to check.
// Here a filter pays for the whole size of what it builds.

// elementsPerCost lets a filter copy the largest event of the default size twice over.
const elementsPerCost = 10

var sizes = types.NewSizeCalculator(types.SizeCalculatorMaxTraversal(maxCost*elementsPerCost), types.SizeCalculatorMaxDepth(maxSourceBytes))

// markBuilt wraps in dyn() each value that a parsed filter builds or binds. The
// meter charges for that call, and the checker's types stop growing at it.
func markBuilt(parsed *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(parsed)
	wrap := func(e ast.Expr) {
		id++
		inner := factory.NewUnspecifiedExpr(id)
		inner.SetKindCase(e)
		e.SetKindCase(factory.NewCall(e.ID(), overloads.TypeConvertDyn, inner))
	}
	computed := func(e ast.Expr) bool { return e.Kind() != ast.LiteralKind }
	ast.PostOrderVisit(parsed.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch kind := e.Kind(); {
		case kind == ast.MapKind, kind == ast.ListKind && slices.ContainsFunc(e.AsList().Elements(), computed):
			wrap(e)
		case kind == ast.ComprehensionKind && e.AsComprehension().AccuInit().Kind() == ast.CallKind: // optMap binds its variable so
			wrap(e.AsComprehension().AccuInit())
		}
	}))
}

// meter prices calls. It ends an evaluation at its deadline by charging more than
// the limit, since CEL's own interruption would wait for the next turn of a loop.
type meter struct{ deadline time.Time }

// excuse takes the time since a moment off the filter's account.
func (m *meter) excuse(since time.Time) { m.deadline = m.deadline.Add(time.Since(since)) }

// CallCost implements CEL's ActualCostEstimator. nil leaves a call its usual cost.
func (m *meter) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	switch {
	case time.Now().After(m.deadline):
		return new(uint64(maxCost + 1))
	case function == overloads.TypeConvertDyn, function == operators.Add: // a sum pays for what it adds
		return new(1 + uint64(sizes.AggregateSize(args[len(args)-1]))/elementsPerCost)
	default:
		return nil
	}
}
