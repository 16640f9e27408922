package library

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/internal/slice"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// What every family does with a call: count its arguments, convert them, and read those that are literals.

// withArity checks the number of arguments before bind sees them.
func withArity(least, most int, bind func(*function.Call) (plan.Expr, error)) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		if err := c.Arity(least, most); err != nil {
			return nil, err
		}
		return bind(c)
	}
}

// withOptional gives an entry defaults, text or INT, for the arguments after the required ones.
// Spark shows them in the result's name.
func withOptional(required int, defaults []types.Value, entry function.Entry) function.Entry {
	literals, shown := make([]plan.Expr, len(defaults)), make([]string, len(defaults))
	for i, value := range defaults {
		switch value := value.(type) {
		case string:
			literals[i], shown[i] = plan.String(value), value
		case int:
			literals[i], shown[i] = plan.Int(value), strconv.Itoa(value)
		default:
			literals[i], shown[i] = plan.Null(types.String), "NULL"
		}
	}
	bind := entry.Bind
	if bind == nil {
		bind = func(c *function.Call) (plan.Expr, error) { return c.Match(entry.Signatures...) }
	}
	entry.Display = displayWithDefaults(required, shown...)
	entry.Bind = func(c *function.Call) (plan.Expr, error) {
		if err := c.Arity(required, required+len(defaults)); err != nil {
			return nil, err
		}
		c.Args = slices.Concat(c.Args, literals[len(c.Args)-required:])
		return bind(c)
	}
	return entry
}

// isTry reports whether the call is of a function's try_ form.
func isTry(c *function.Call) bool { return strings.HasPrefix(c.Name, "try_") }

func argumentTypes(c *function.Call) []types.Type { return slice.Map(c.Args, plan.Expr.Type) }

func anyOfKind(exprs []plan.Expr, kind types.Kind) bool {
	return slices.ContainsFunc(exprs, func(e plan.Expr) bool { return e.Type().Kind == kind })
}

func allOfKind(exprs []plan.Expr, kind types.Kind) bool {
	return !slices.ContainsFunc(exprs, func(e plan.Expr) bool { return e.Type().Kind != kind })
}

// fitsInt reports whether t fits where Spark takes an INT and converts nothing wider.
func fitsInt(t types.Type) bool {
	return t.Kind == types.KindNull || t.IsIntegral() && t.Kind != types.KindBigInt
}

// requireOrder refuses a type whose values Spark neither orders nor compares.
func requireOrder(c *function.Call, t types.Type) error {
	if !function.Orderable(t) {
		return c.Errorf(function.TypeMismatch, "cannot compare values of type %s", t.Capitals())
	}
	return nil
}

// coerceExactly converts the arguments to params, of which there must be as many.
func coerceExactly(c *function.Call, params ...types.Type) ([]plan.Expr, error) {
	if err := c.Arity(len(params), len(params)); err != nil {
		return nil, err
	}
	return c.Coerce(params...)
}

func castEach(c *function.Call, t types.Type, exprs ...plan.Expr) ([]plan.Expr, error) {
	converted := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		var err error
		if converted[i], err = c.Session.Cast(e, t, c.Span); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func asDouble(c *function.Call, x plan.Expr) (plan.Expr, error) {
	if converted, ok := c.Session.Implicit(x, types.Double); ok {
		return converted, nil
	}
	return nil, c.Mismatch()
}

// emitCoerced binds a call whose arguments are converted to params.
func emitCoerced(c *function.Call, result types.Type, duckDB string, params ...types.Type) (plan.Expr, error) {
	return c.Match(function.Signature{Params: params, Result: result, DuckDB: duckDB})
}

// emitWidened binds a call whose arguments are cast to params, types that the caller has found to hold them.
func emitWidened(c *function.Call, result types.Type, duckDB string, params ...types.Type) (plan.Expr, error) {
	if err := c.Arity(len(params), len(params)); err != nil {
		return nil, err
	}
	args := make([]plan.Expr, len(params))
	for i, param := range params {
		var err error
		if args[i], err = c.Session.Cast(c.Args[i], param, c.Span); err != nil {
			return nil, err
		}
	}
	return c.Emit(result, duckDB, args...), nil
}

// constantText returns the value of a string literal that is not NULL.
func constantText(e plan.Expr) (string, bool) {
	if literal, ok := e.(*plan.Literal); ok && literal.T.Kind == types.KindString {
		text, ok := literal.Value.(string)
		return text, ok
	}
	return "", false
}

// knownValue returns the value of a literal, once it has the type t, unless that is NULL.
func knownValue[V string | int64](c *function.Call, index int, t types.Type) (value V, known bool) {
	converted, _ := c.Session.Implicit(c.Args[index], t)
	if literal, ok := converted.(*plan.Literal); ok {
		value, known = literal.Value.(V)
	}
	return value, known
}

func knownText(c *function.Call, index int) (string, bool) {
	return knownValue[string](c, index, types.String)
}

func knownInt(c *function.Call, index int) (int64, bool) {
	return knownValue[int64](c, index, types.Int)
}
