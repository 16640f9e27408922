package library

import (
	"strings"

	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func generatorFamily() Family {
	return Family{Title: "Generators", Entries: entriesOfKind(function.Generator, []function.Entry{
		{Names: []string{"explode", "explode_outer"}, Usage: "collection", Doc: "A row for each element or entry.", Generate: generateExplode},
	})}
}

func generateExplode(c *function.Call) (function.Generated, error) {
	rows := function.Generated{Position: strings.HasPrefix(c.Name, "pos"), Outer: strings.HasSuffix(c.Name, "_outer")}
	if err := c.Arity(1, 1); err != nil {
		return rows, err
	}
	switch t := c.Args[0].Type(); t.Kind {
	case types.KindArray:
		rows.Array = c.Args[0]
	case types.KindMap:
		entry := types.Struct(types.Field{Name: "key", Type: *t.Key}, types.Field{Name: "value", Type: *t.Elem})
		rows.Array, rows.Spread = c.Emit(types.Array(entry), "map_entries($1)", c.Args...), true
	default:
		return rows, c.Mismatch()
	}
	return rows, nil
}
