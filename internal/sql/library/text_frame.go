package library

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// The parameter lists that text functions share.
var (
	oneText    = function.Params(types.String)
	twoTexts   = function.Params(types.String, types.String)
	threeTexts = function.Params(types.String, types.String, types.String)
	oneBinary  = function.Params(types.Binary)
	textAndInt = function.Params(types.String, types.Int)
	textsInt   = function.Params(types.String, types.String, types.Int)
)

// textRow is the arguments of one call of a callback.
type textRow []types.Value

func (r textRow) text(i int) string  { return r[i].(string) }
func (r textRow) bytes(i int) []byte { return r[i].([]byte) }
func (r textRow) number(i int) int   { return int(r[i].(int64)) }

// rowCallback declares the Go function that templates call as spark_name.
func rowCallback(name string, params []types.Type, result types.Type, f func(textRow) (types.Value, error)) *plan.Callback {
	return &plan.Callback{
		Name: "spark_" + name, Params: params, Result: result,
		Func: func(args []types.Value) (types.Value, error) { return f(args) },
	}
}

func textMapping(name string, f func(string) string) *plan.Callback {
	return rowCallback(name, oneText, types.String, func(r textRow) (types.Value, error) { return f(r.text(0)), nil })
}

// overload is a signature with a template, which may use callbacks.
func overload(params []types.Type, result types.Type, duckDB string, callbacks ...*plan.Callback) function.Signature {
	return function.Signature{Params: params, Result: result, DuckDB: duckDB, Callbacks: callbacks}
}

// onlyOverload is overload for an entry that has no other.
func onlyOverload(params []types.Type, result types.Type, duckDB string, callbacks ...*plan.Callback) []function.Signature {
	return []function.Signature{overload(params, result, duckDB, callbacks...)}
}

// overloadInGo is a signature that hands all its arguments to a callback.
func overloadInGo(callback *plan.Callback) function.Signature {
	return overload(callback.Params, callback.Result, callback.Name+"($*)", callback)
}

// textOrBytes binds to the signature for bytes only if no BINARY parameter of it would need a conversion.
func textOrBytes(text, bytes function.Signature) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		if slices.EqualFunc(bytes.Params, c.Args, func(param types.Type, arg plan.Expr) bool {
			return param.Kind != types.KindBinary || arg.Type().Kind == types.KindBinary
		}) {
			return c.Match(bytes)
		}
		return c.Match(text)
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

// onText computes the first argument once, as the variable _text, for a body that repeats it.
func onText(body string) string { return function.Let("_text", "$1", body) }

// beyondASCII is a test that costs next to nothing.
func beyondASCII(sql string) string { return "strlen(" + sql + ") <> length(" + sql + ")" }

// exceptWhen is quick, except on the rows where condition is true.
func exceptWhen(quick, condition, exact string) string {
	return "CASE WHEN " + condition + " THEN " + exact + " ELSE " + quick + " END"
}

// notNegative keeps NULL, unlike greatest.
func notNegative(sql string) string { return exceptWhen(sql, sql+" < 0", "0") }

// rowFault is an error that a callback raises.
func rowFault(code diag.Code, format string, args ...any) error {
	return diag.Errorf(diag.Span{}, code, format, args...)
}

// displayInCapitals names a result as Spark names those of rlike.
func displayInCapitals(name string, args []string) string {
	return strings.ToUpper(name) + "(" + strings.Join(args, ", ") + ")"
}
