package library

import (
	"strings"

	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// Every aggregate is an expression over primitives. Incremental views merge the
// primitives named count, sum, min and max across batches, so only one that
// can be merged in that way may carry such a name.

func aggregateFamily() Family {
	return Family{Title: "Aggregates", Entries: entriesOfKind(function.Aggregate, []function.Entry{
		{Names: []string{"count"}, Usage: "expr[, ...]", Doc: "The number of rows in which no argument is NULL.", Bind: bindCount},
		{Names: []string{"count_if"}, Usage: "condition", Doc: "The number of rows in which the condition is true.", Bind: bindCountIf},
		{Names: []string{"sum"}, Usage: "expr", Doc: "The sum of numbers or intervals.", Bind: bindSum},
		{Names: []string{"avg", "mean"}, Usage: "expr", Doc: "The mean of numbers or intervals.", Bind: bindAverage},
		{Names: []string{"min"}, Usage: "expr", Doc: "The least value.", Bind: bindExtreme("min")},
		{Names: []string{"max"}, Usage: "expr", Doc: "The greatest value.", Bind: bindExtreme("max")},
		{Names: []string{"first", "first_value"}, Usage: "expr[, ignoreNulls]", Doc: "The first value to arrive, or the first in the window's frame.", Bind: bindPick("first"), Display: displayFirstArgument},
		{Names: []string{"last", "last_value"}, Usage: "expr[, ignoreNulls]", Doc: "The last value to arrive, or the last in the window's frame.", Bind: bindPick("last"), Display: displayFirstArgument},
	})}
}

func entriesOfKind(kind function.Kind, entries []function.Entry) []function.Entry {
	for i := range entries {
		entries[i].Kind = kind
	}
	return entries
}

func displayFirstArgument(name string, args []string) string {
	return name + "(" + strings.Join(args[:min(1, len(args))], "") + ")"
}

// aggregatePrimitive returns DuckDB's aggregate of that name, with the call's DISTINCT and FILTER.
func aggregatePrimitive(c *function.Call, name string, result types.Type, args ...plan.Expr) *plan.AggregateCall {
	return &plan.AggregateCall{Name: name, DuckDB: name, Args: args, T: result, Distinct: c.Distinct, Filter: c.Filter, Span: c.Span}
}

// aggregateWhere narrows the rows that a new primitive sees.
func aggregateWhere(a *plan.AggregateCall, condition plan.Expr) *plan.AggregateCall {
	if a.Filter != nil {
		condition = &plan.Call{Name: "and", Args: []plan.Expr{a.Filter, condition}, T: types.Boolean, DuckDB: "$1 AND $2"}
	}
	a.Filter = condition
	return a
}

// allPresent is true if none of exprs is NULL.
func allPresent(exprs ...plan.Expr) plan.Expr {
	return &plan.Call{Name: "all_present", Args: exprs, T: types.Boolean, DuckDB: allPresentSQL(len(exprs))}
}

func allPresentSQL(count int) string {
	return strings.Join(argumentSlots(count), " IS NOT NULL AND ") + " IS NOT NULL"
}

func bindCount(c *function.Call) (plan.Expr, error) {
	count := aggregatePrimitive(c, "count", types.BigInt, c.Args...)
	switch {
	case len(c.Args) > 1 && c.Distinct:
		count.Args = []plan.Expr{packStruct(nil, c.Args...)}
		return aggregateWhere(count, allPresent(c.Args...)), nil
	case len(c.Args) > 1:
		count.Args = nil
		return aggregateWhere(count, allPresent(c.Args...)), nil
	case len(c.Args) == 1 && !c.Distinct:
		if literal, ok := c.Args[0].(*plan.Literal); ok && literal.Value != nil {
			count.Args = nil
		}
	}
	return count, nil
}

func bindCountIf(c *function.Call) (plan.Expr, error) {
	args, err := coerceExactly(c, types.Boolean)
	if err != nil {
		return nil, err
	}
	count := aggregatePrimitive(c, "count", types.BigInt)
	if c.Distinct {
		count.Args = args
	}
	return aggregateWhere(count, args[0]), nil
}

func bindExtreme(name string) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		if err := c.Arity(1, 1); err != nil {
			return nil, err
		}
		extreme := aggregatePrimitive(c, name, c.Args[0].Type(), c.Args[0])
		extreme.Distinct = false
		return extreme, nil
	}
}

func bindPick(end string) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		if err := c.Arity(1, 2); err != nil {
			return nil, err
		}
		ignoreNulls := c.IgnoreNulls
		if len(c.Args) == 2 {
			value, err := c.Constant(1)
			if err != nil {
				return nil, err
			}
			ignoreNulls = ignoreNulls || value == true
		}
		pick := aggregatePrimitive(c, end, c.Args[0].Type(), c.Args[0])
		if c.Windowed {
			pick.DuckDB, pick.IgnoreNulls = end+"_value", ignoreNulls
			return pick, nil
		}
		pick.Unordered = true
		if ignoreNulls {
			aggregateWhere(pick, allPresent(c.Args[0]))
		}
		return pick, nil
	}
}
