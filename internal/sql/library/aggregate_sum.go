package library

import (
	"fmt"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// summand returns the argument of sum or avg: an exact number, or else a DOUBLE.
func summand(c *function.Call) (plan.Expr, error) {
	if err := c.Arity(1, 1); err != nil {
		return nil, err
	}
	if t := c.Args[0].Type(); t.IsIntegral() || t.Kind == types.KindDecimal {
		return c.Args[0], nil
	}
	args, err := c.Coerce(types.Double)
	if err != nil {
		return nil, err
	}
	return args[0], nil
}

func partialSum(c *function.Call, x plan.Expr) *plan.AggregateCall {
	t := x.Type()
	switch {
	case t.Kind == types.KindDecimal:
		t = types.Decimal(min(t.Precision+10, types.MaxPrecision), t.Scale)
	case t.Kind == types.KindBigInt:
		t = types.Decimal(types.MaxPrecision, 0)
	case t.IsIntegral():
		t = types.BigInt
	}
	return aggregatePrimitive(c, "sum", t, x)
}

func bindSum(c *function.Call) (plan.Expr, error) {
	x, err := summand(c)
	if err != nil {
		return nil, err
	}
	sum := partialSum(c, x)
	if x.Type().Kind != types.KindBigInt {
		return sum, nil
	}
	return c.Emit(types.BigInt, "CASE WHEN $1 NOT BETWEEN -9223372036854775808 AND 9223372036854775807 THEN error('[ARITHMETIC_OVERFLOW] the sum does not fit BIGINT') ELSE CAST($1 AS BIGINT) END", sum), nil
}

func bindAverage(c *function.Call) (plan.Expr, error) {
	x, err := summand(c)
	if err != nil {
		return nil, err
	}
	sum, count := partialSum(c, x), aggregatePrimitive(c, "count", types.BigInt, x)
	t := x.Type()
	if t.Kind != types.KindDecimal {
		return c.Emit(types.Double, "CAST($1 AS DOUBLE) / $2", sum, count), nil
	}
	result := types.Decimal(min(t.Precision+4, types.MaxPrecision), min(t.Scale+4, types.MaxPrecision))
	unscaled := c.Emit(types.Decimal(types.MaxPrecision, 0), "CAST(replace(CAST($1 AS VARCHAR), '.', '') AS DECIMAL(38,0))", sum)
	quotient := fmt.Sprintf("(CAST($1 AS HUGEINT) * 2%s + sign($1) * $2) // (2 * $2)", strings.Repeat("0", result.Scale-t.Scale))
	unit := fmt.Sprintf("CAST('1e-%d' AS DECIMAL(38,%[1]d))", result.Scale)
	return c.Emit(result, ducksql.Cast("CAST("+quotient+" AS DECIMAL(38,0)) * "+unit, result), unscaled, count), nil
}
