package function

import (
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// written is a call's arguments as the user gave them, with each lambda as it was last bound.
type written []plan.Expr

// watchArguments notes a call's arguments before its entry can change them.
func watchArguments(c *Call) written {
	given := written(slices.Clone(c.Args))
	if c.Lambdas == nil {
		return given
	}
	watched := make(map[int]PendingLambda, len(c.Lambdas))
	for position, pending := range c.Lambdas {
		watched[position] = PendingLambda{Arity: pending.Arity, Bind: func(params ...types.Type) (*plan.Lambda, error) {
			lambda, err := pending.Bind(params...)
			if err == nil {
				given[position] = lambda
			}
			return lambda, err
		}}
	}
	c.Lambdas = watched
	return given
}

// spell returns an entry's result with the spelling of the call that it stands for.
func (given written) spell(c *Call, result plan.Expr) plan.Expr {
	call, isCall := result.(*plan.Call)
	if !isCall || slices.Contains(given, result) || call.Spark != nil && call.Spark.Template != "" {
		return result
	}
	spelling := &plan.Spelling{Function: c.Name, Operands: make([]plan.Operand, len(given)), ANSI: c.Session.ANSI, Zone: c.Session.Zone.String()}
	if given.locate(call, nil, spelling.Operands) {
		return result // Spark's own clock is not the job's, so only the parts can be spelt.
	}
	spelt := *call
	spelt.Spark = spelling
	for i, operand := range spelling.Operands {
		if operand.Path != nil {
			continue
		}
		if literal, isLiteral := given[i].(*plan.Literal); isLiteral {
			spelling.Operands[i].Literal = literal
		} else if spelling.Operands[i] = spelling.Operands[slices.Index(given, given[i])]; spelling.Operands[i].Path == nil {
			spelt.Spark = nil // It is neither found, nor a repeat of an argument that is.
		}
	}
	return &spelt
}

// locate fills in the paths of the arguments below e, and reports whether a call above them reads the clock.
func (given written) locate(e plan.Expr, path []int, operands []plan.Operand) (clock bool) {
	call, isCall := e.(*plan.Call)
	clock = isCall && call.Volatility == plan.Clock
	for step, child := range plan.Children(e) {
		below := append(slices.Clip(path), step)
		// Arguments mostly keep their order, so a long list is matched in one pass.
		at := step
		if at >= len(given) || !isArgument(child, given[at]) {
			if _, isLiteral := child.(*plan.Literal); isLiteral {
				continue
			}
			at = slices.IndexFunc(given, func(arg plan.Expr) bool { return isArgument(child, arg) })
		}
		if at < 0 {
			clock = given.locate(child, below, operands) || clock
		} else if operands[at].Path == nil {
			operands[at].Path = below
		}
	}
	return clock
}

// isArgument knows a lambda by its parameters, since an entry may convert its body.
func isArgument(e, arg plan.Expr) bool {
	lambda, isLambda := e.(*plan.Lambda)
	given, isGiven := arg.(*plan.Lambda)
	return e == arg || isLambda && isGiven && slices.Equal(lambda.Params, given.Params)
}

// spelling returns nil for a cast that moves fields by name, which Spark's does by position.
func (c *caster) spelling(name string, from, to types.Type) *plan.Spelling {
	if c.byName && reordersFields(from, to) {
		return nil
	}
	return &plan.Spelling{Function: name, Operands: []plan.Operand{{Path: []int{0}}}, ANSI: c.mode != convert.Lenient, Zone: c.zone.String()}
}

func reordersFields(from, to types.Type) bool {
	if from.Kind != to.Kind {
		return false
	}
	return from.Key != nil && reordersFields(*from.Key, *to.Key) || from.Elem != nil && reordersFields(*from.Elem, *to.Elem) ||
		!slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool {
			return strings.EqualFold(a.Name, b.Name) && !reordersFields(a.Type, b.Type)
		})
}
