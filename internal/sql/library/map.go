package library

import (
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func mapFamily() Family {
	return Family{Title: "Maps", Entries: []function.Entry{
		{Names: []string{"map"}, Usage: "key, value, ...", Doc: "A map of the pairs. A NULL or repeated key is an error.", Bind: bindMap},
	}}
}

func bindMap(c *function.Call) (plan.Expr, error) {
	if len(c.Args)%2 != 0 {
		return nil, c.Errorf(function.WrongArgumentCount, "needs a value for each key")
	}
	var sides [2][]plan.Expr
	for i, arg := range c.Args {
		sides[i%2] = append(sides[i%2], arg)
	}
	keys, err := packArray(c, sides[0])
	if err != nil {
		return nil, err
	}
	values, err := packArray(c, sides[1])
	if err != nil {
		return nil, err
	}
	return c.Emit(types.Map(*keys.Type().Elem, *values.Type().Elem), "map($1, $2)", keys, values), nil
}
