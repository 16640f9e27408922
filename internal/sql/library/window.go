package library

import (
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func windowFamily() Family {
	return Family{Title: "Window functions", Entries: entriesOfKind(function.Window, []function.Entry{
		{Names: []string{"row_number"}, Doc: "The row's position in its partition, from 1.", Bind: bindRanking(types.Int)},
		{Names: []string{"rank"}, Doc: "The position of the row's first peer, from 1.", Bind: bindRanking(types.Int)},
		{Names: []string{"dense_rank"}, Doc: "The row's rank, with no gaps after ties.", Bind: bindRanking(types.Int)},
		{Names: []string{"lag"}, Usage: "expr[, offset[, default]]", Doc: "The value from an earlier row of the partition.", Bind: bindShift},
		{Names: []string{"lead"}, Usage: "expr[, offset[, default]]", Doc: "The value from a later row of the partition.", Bind: bindShift},
	})}
}

func bindRanking(result types.Type) func(*function.Call) (plan.Expr, error) {
	return func(c *function.Call) (plan.Expr, error) {
		return aggregatePrimitive(c, c.Name, result), c.Arity(0, 0)
	}
}

func bindShift(c *function.Call) (plan.Expr, error) {
	if err := c.Arity(1, 3); err != nil {
		return nil, err
	}
	t := c.Args[0].Type()
	args, err := c.Coerce(t, types.Int, t)
	if err != nil {
		return nil, err
	}
	shift := aggregatePrimitive(c, c.Name, t, args...)
	shift.IgnoreNulls = c.IgnoreNulls
	return shift, nil
}
