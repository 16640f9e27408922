package library

import (
	"slices"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// displayedParameter is how any parameter of a lambda appears in the name of a result.
const displayedParameter = "namedlambdavariable()"

func lambdaFamily() Family {
	return Family{Title: "Functions that take lambdas", Entries: slices.Concat([]function.Entry{
		{Names: []string{"transform"}, LambdasFrom: 1, Usage: "array, (element[, index]) -> value", Bind: onArray(bindTransform),
			Doc: "The lambda's value for each element. The index counts from 0."},
		{Names: []string{"filter"}, LambdasFrom: 1, Usage: "array, (element[, index]) -> condition", Doc: "The elements that meet the condition.", Bind: onArray(bindFilter)},
		{Names: []string{"exists"}, LambdasFrom: 1, Usage: "array, element -> condition", Doc: "The conditions of all elements joined by OR.",
			Bind: bindQuantifier("list_reduce($1, lambda met, x: CASE WHEN met THEN true ELSE met OR invoke($2, x) END, false)")},
		{Names: []string{"forall"}, LambdasFrom: 1, Usage: "array, element -> condition", Doc: "The conditions of all elements joined by AND.",
			Bind: bindQuantifier("list_reduce($1, lambda met, x: CASE WHEN NOT met THEN false ELSE met AND invoke($2, x) END, true)")},
		{Names: []string{"aggregate", "reduce"}, LambdasFrom: 2, Usage: "array, start, (state, element) -> state[, state -> result]", Bind: onArray(bindReduce),
			Doc:     "The elements folded into one value, from the left.",
			Display: displayWithDefaults(3, "lambdafunction("+displayedParameter+", "+displayedParameter+")")},
		{Names: []string{"zip_with"}, LambdasFrom: 2, Usage: "a, b, (x, y) -> value", Bind: onArray(bindZipWith),
			Doc: "The lambda's value for the elements at each position. The shorter array is padded with NULLs."},
	}, mapLambdaEntries())}
}

// lambdaArgument binds the lambda at a position to its parameters' types.
func lambdaArgument(c *function.Call, position int, params ...types.Type) (*plan.Lambda, error) {
	pending, ok := c.Lambdas[position]
	if !ok {
		return constantLambda(c.Args[position], params), nil
	}
	if pending.Arity != len(params) {
		return nil, c.Errorf(function.InvalidLambda, "needs a lambda of %s, not %d", diag.Plural(len(params), "parameter"), pending.Arity).
			WithHint("write %s(%s)", c.Name, c.Entry.Usage)
	}
	return pending.Bind(params...)
}

// constantLambda ignores its parameters: Spark takes any expression in the place of a lambda.
func constantLambda(body plan.Expr, params []types.Type) *plan.Lambda {
	lambda := &plan.Lambda{Body: body}
	for _, t := range params {
		lambda.Params = append(lambda.Params, plan.NewColumn("unused", t))
	}
	return lambda
}

// lastLambda binds the last of exactly count arguments as a lambda.
func lastLambda(c *function.Call, count int, params ...types.Type) (*plan.Lambda, error) {
	if err := c.Arity(count, count); err != nil {
		return nil, err
	}
	return lambdaArgument(c, count-1, params...)
}

// conditionLambda binds the second of two arguments as a lambda that gives a BOOLEAN.
func conditionLambda(c *function.Call, params ...types.Type) (*plan.Lambda, error) {
	condition, err := lastLambda(c, 2, params...)
	switch {
	case err != nil || condition.Type().Kind == types.KindBoolean:
		return condition, err
	case condition.Type().Kind == types.KindNull:
		return &plan.Lambda{Params: condition.Params, Body: plan.Null(types.Boolean)}, nil
	default:
		return nil, lambdaMismatch(c, condition, types.Boolean)
	}
}

func lambdaMismatch(c *function.Call, lambda *plan.Lambda, wanted types.Type) *diag.Diagnostic {
	return c.Errorf(function.TypeMismatch, "needs a lambda that gives %s, not %s", wanted.Capitals(), lambda.Type().Capitals())
}

// elementwise returns the parameters of a lambda over elements, which may ask for
// their index too, and the SQL that passes it to DuckDB, whose index counts from 1.
func elementwise(c *function.Call, array types.Type) (params []types.Type, lambda string) {
	if c.Lambdas[1].Arity == 2 {
		return []types.Type{*array.Elem, types.Int}, "lambda x, i: invoke($2, x, CAST(i - 1 AS INTEGER))"
	}
	return []types.Type{*array.Elem}, "$2"
}

func bindTransform(c *function.Call, t types.Type) (plan.Expr, error) {
	params, passed := elementwise(c, t)
	change, err := lastLambda(c, 2, params...)
	if err != nil {
		return nil, err
	}
	return c.Emit(types.Array(change.Type()), "list_transform($1, "+passed+")", c.Args[0], change), nil
}

func bindFilter(c *function.Call, t types.Type) (plan.Expr, error) {
	params, passed := elementwise(c, t)
	condition, err := conditionLambda(c, params...)
	if err != nil {
		return nil, err
	}
	return c.Emit(t, "list_filter($1, "+passed+")", c.Args[0], condition), nil
}

// bindQuantifier folds, so that no element past the deciding one can raise an error.
func bindQuantifier(fold string) func(*function.Call) (plan.Expr, error) {
	return onArray(func(c *function.Call, t types.Type) (plan.Expr, error) {
		condition, err := conditionLambda(c, *t.Elem)
		if err != nil {
			return nil, err
		}
		return c.Emit(types.Boolean, fold, c.Args[0], condition), nil
	})
}

func bindReduce(c *function.Call, t types.Type) (plan.Expr, error) {
	if err := c.Arity(3, 4); err != nil {
		return nil, err
	}
	state := c.Args[1].Type()
	merge, err := lambdaArgument(c, 2, state, *t.Elem)
	if err != nil {
		return nil, err
	}
	if !sameShape(merge.Type(), state) && merge.Type().Kind != types.KindNull {
		return nil, lambdaMismatch(c, merge, state).WithHint("cast the start value to the type of the result")
	}
	body, err := c.Session.Cast(merge.Body, state, c.Span)
	if err != nil {
		return nil, err
	}
	merge = &plan.Lambda{Params: merge.Params, Body: body}
	if len(c.Args) == 3 {
		return c.Emit(state, "list_reduce($1, $3, $2)", c.Args[0], c.Args[1], merge), nil
	}
	finish, err := lambdaArgument(c, 3, state)
	if err != nil {
		return nil, err
	}
	finished := function.Let("xs", "$1", "CASE WHEN xs IS NOT NULL THEN invoke($4, list_reduce(xs, $3, $2)) END")
	return c.Emit(finish.Type(), finished, c.Args[0], c.Args[1], merge, finish), nil
}

// sameShape reports whether two types differ at most in the names of fields.
func sameShape(a, b types.Type) bool {
	if !a.IsNested() {
		return a.Equal(b)
	}
	return a.Kind == b.Kind && slices.EqualFunc(nestedTypes(a), nestedTypes(b), sameShape)
}

func bindZipWith(c *function.Call, left types.Type) (plan.Expr, error) {
	right, err := collectionType(c, 1, types.KindArray)
	if err != nil {
		return nil, err
	}
	combine, err := lastLambda(c, 3, *left.Elem, *right.Elem)
	if err != nil {
		return nil, err
	}
	t := types.Array(combine.Type())
	const zipped = "CASE WHEN xs IS NOT NULL AND ys IS NOT NULL THEN list_transform(list_zip(xs, ys), lambda pair: invoke($3, pair[1], pair[2])) END"
	return c.Emit(t, ducksql.Cast(function.Let("xs, ys", "$1, $2", zipped), t), c.Args[0], c.Args[1], combine), nil
}
