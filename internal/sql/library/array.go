package library

import (
	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func arrayFamily() Family {
	return Family{Title: "Arrays", Entries: []function.Entry{
		{Names: []string{"array"}, Usage: "expr, ...", Doc: "An array of the arguments, widened to one type.", Bind: bindArray},
		{Names: []string{"size", "cardinality"}, Usage: "collection", Doc: "The number of elements or entries.", Bind: bindSize},
		{Names: []string{"[]"}, Usage: "collection, index", Doc: "An array's element, counted from 0, or a map's value.", Bind: bindSubscript,
			Display: func(_ string, args []string) string { return args[0] + "[" + args[1] + "]" }},
	}}
}

func bindArray(c *function.Call) (plan.Expr, error) { return packArray(c, c.Args) }

func packArray(c *function.Call, elements []plan.Expr) (plan.Expr, error) {
	elements, elem, err := c.Session.Unify(c.Span, elements...)
	if err != nil {
		return nil, err
	}
	t := types.Array(elem)
	return c.Emit(t, ducksql.Cast("[$*]", t), elements...), nil
}

func bindSize(c *function.Call) (plan.Expr, error) {
	if err := c.Arity(1, 1); err != nil {
		return nil, err
	}
	switch c.Args[0].Type().Kind {
	case types.KindArray:
		return c.Emit(types.Int, "CAST(len($1) AS INTEGER)", c.Args...), nil
	case types.KindMap:
		return c.Emit(types.Int, "CAST(cardinality($1) AS INTEGER)", c.Args...), nil
	default:
		return nil, c.Mismatch()
	}
}

func bindSubscript(c *function.Call) (plan.Expr, error) {
	t := c.Args[0].Type()
	if t.Kind == types.KindMap {
		args, err := coerceExactly(c, t, *t.Key)
		return c.Emit(*t.Elem, "map_extract_value($1, $2)", args...), err
	}
	if t.Kind != types.KindArray {
		return nil, c.Mismatch()
	}
	args, err := coerceExactly(c, t, types.BigInt)
	return c.Emit(*t.Elem, "CASE WHEN $2 < 0 OR $2 >= len($1) THEN error('[INVALID_ARRAY_INDEX] the index is out of bounds') ELSE list_extract($1, $2 + 1) END", args...), err
}
