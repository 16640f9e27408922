package plan

import (
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// Expr is a typed scalar expression. Every conversion in it is explicit.
type Expr interface {
	Type() types.Type
	// rebuild returns a copy whose direct children have passed through r.
	rebuild(r rebuilder) Expr
}

// Column is a value that some node or lambda provides. Its identity is its
// pointer: names are for people, and may repeat.
type Column struct {
	Name string
	T    types.Type
}

// NewColumn returns a column distinct from all others.
func NewColumn(name string, t types.Type) *Column { return &Column{name, t} }

// Literal is a constant.
type Literal struct {
	T     types.Type
	Value types.Value
	// Folded marks an integer that was computed rather than written. Beside a
	// decimal, Spark counts the digits of a written one, and the type of any other.
	Folded bool
}

// Call applies an operator, a cast or a scalar function.
type Call struct {
	// Name is Spark's. Rewrites recognise "and", "=", "<=>", "cast" and the like by it.
	Name string
	Args []Expr
	T    types.Type
	// DuckDB is the translation: SQL in which $1, $2, … stand for the arguments,
	// $* for all of them with commas between, and $now for the job's start time.
	// The printer parenthesises what it substitutes, and evaluates an argument
	// that appears twice only once where that matters. Quoted text is left alone,
	// but users' text must still arrive as an argument or through a quoting function.
	DuckDB string
	// Callbacks are the Go functions that the translation calls.
	Callbacks []*Callback
	// Spark is nil for a call that Spark cannot be asked for.
	Spark      *Spelling
	Volatility Volatility
	Span       diag.Span
}

// Volatility says what, besides its arguments, a call's value depends on.
type Volatility uint8

// From the most to the least predictable.
const (
	Pure Volatility = iota
	// Clock is constant within a flow's run.
	Clock
	// Random may differ at each evaluation.
	Random
)

// Callback is a Go function that an engine calls for each row: the last resort
// of a translation. Callbacks with one name must be the same function.
type Callback struct {
	Name   string
	Params []types.Type
	Result types.Type
	// Func sees no NULL argument, since that makes the result NULL, unless TakesNulls is set.
	// It is called from several threads. Its error is shown to the user.
	Func       func(args []types.Value) (types.Value, error)
	TakesNulls bool
	// Volatile says that Func must be called for each row, even with the same arguments.
	Volatile bool
}

// Lambda is a function argument of a Call. Its type is its body's.
type Lambda struct {
	Params []*Column
	Body   Expr
}

// SubqueryKind says what a subquery's rows are turned into.
type SubqueryKind uint8

// The kinds of subquery expression.
const (
	Scalar SubqueryKind = iota
	Exists
	In
)

// Subquery is a query in an expression. Its plan may use columns of enclosing queries.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	// Args are the left side of IN, with the types of the plan's columns.
	Args []Expr
	Span diag.Span
}

// AggregateCall is one primitive aggregate, or the function of a WindowCall.
// A user's aggregate may be an expression over several: an exact average is a
// sum divided by a count. In a finished plan it appears only as the whole
// expression of an Aggregate's item, or within a WindowCall.
type AggregateCall struct {
	// Name is Spark's. Incremental views merge "count", "sum", "min" and "max".
	Name string
	// DuckDB is the name of the engine's aggregate, whose result the printer casts to T.
	DuckDB      string
	Args        []Expr
	T           types.Type
	Distinct    bool
	Filter      Expr
	OrderBy     []SortKey
	IgnoreNulls bool
	// Unordered marks an aggregate, such as first, whose value depends on the order in which rows arrive.
	Unordered bool
	Span      diag.Span
}

// WindowCall is a function over a window. In a finished plan it appears only
// as the whole expression of a Window's item.
type WindowCall struct {
	Func        *AggregateCall
	PartitionBy []Expr
	OrderBy     []SortKey
	// Frame is nil for SQL's default.
	Frame *Frame
}

// Frame bounds a window, in rows or by the value of its sort key.
type Frame struct {
	Range      bool
	Start, End Bound
}

// Bound is one end of a Frame. Preceding or Following with no Offset is unbounded.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// BoundKind is the direction of a Bound.
type BoundKind uint8

// The directions of a Bound.
const (
	CurrentRow BoundKind = iota
	Preceding
	Following
)

// SortKey is one term of an ordering.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Type implements Expr.
func (c *Column) Type() types.Type { return c.T }

// Type implements Expr.
func (l *Literal) Type() types.Type { return l.T }

// Type implements Expr.
func (c *Call) Type() types.Type { return c.T }

// Type implements Expr.
func (l *Lambda) Type() types.Type { return l.Body.Type() }

// Type implements Expr.
func (a *AggregateCall) Type() types.Type { return a.T }

// Type implements Expr.
func (w *WindowCall) Type() types.Type { return w.Func.T }

// Type implements Expr.
func (s *Subquery) Type() types.Type {
	if s.Kind == Scalar {
		return s.Plan.Columns()[0].T
	}
	return types.Boolean
}

// Null returns the NULL of a type.
func Null(t types.Type) *Literal { return &Literal{T: t} }

// Bool returns a BOOLEAN constant.
func Bool(value bool) *Literal { return &Literal{T: types.Boolean, Value: value} }

// Int returns an INT constant.
func Int(value int) *Literal { return &Literal{T: types.Int, Value: int64(value)} }

// BigInt returns a BIGINT constant.
func BigInt(value int64) *Literal { return &Literal{T: types.BigInt, Value: value} }

// String returns a STRING constant.
func String(value string) *Literal { return &Literal{T: types.String, Value: value} }
