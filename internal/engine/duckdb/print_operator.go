package duckdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func (p *printer) aggregate(n *plan.Aggregate) string {
	if n.Sets != nil {
		return p.groupingSets(n)
	}
	if len(n.Keys)+len(n.Aggregates) == 0 {
		return selectList("")
	}
	sql := "SELECT " + p.items(slices.Concat(n.Keys, n.Aggregates)) + p.source(n.Input)
	for i := range n.Keys {
		if i == 0 {
			sql += " GROUP BY 1"
		} else {
			sql += ", " + strconv.Itoa(i+1)
		}
	}
	return sql
}

// groupingSets first copies each key to a column of its own, so that equal keys stay apart.
func (p *printer) groupingSets(n *plan.Aggregate) string {
	grouped := map[int]bool{}
	for _, key := range slices.Concat(n.Sets...) {
		grouped[key] = true
	}
	copies, outputs, id := make([]plan.Item, len(n.Keys)), make([]plan.Item, len(n.Keys)), "0"
	for i, key := range n.Keys {
		copies[i] = plan.As(key.Expr, key.Column.Name)
		outputs[i] = plan.Item{Column: key.Column, Expr: plan.Null(key.Column.T)}
		absent := "1"
		if grouped[i] {
			outputs[i].Expr, absent = copies[i].Column, "GROUPING("+p.name(copies[i].Column)+")"
		}
		id += fmt.Sprintf(" + CAST(%s AS BIGINT) * %d", absent, 1<<(len(n.Keys)-1-i))
	}
	keys := plan.ItemColumns(copies)
	outputs = append(outputs, n.Aggregates...)
	if n.GroupingID != nil {
		outputs = append(outputs, plan.Item{Column: n.GroupingID, Expr: &plan.Call{T: types.BigInt, DuckDB: "CAST(" + id + " AS BIGINT)"}})
	}
	sets := list(n.Sets, func(set []int) string {
		return "(" + list(set, func(key int) string { return p.name(keys[key]) }) + ")"
	})
	// In Spark even the empty set has no row for no input.
	return selectList(p.items(outputs)) + " FROM " + p.from(plan.Extend(n.Input, copies...)) +
		" GROUP BY GROUPING SETS (" + sets + ") HAVING count(*) > 0"
}

// windowed first computes the keys that may fail or are random, since DuckDB allows neither in a window.
func (p *printer) windowed(n *plan.Window) string {
	var computed []plan.Item
	plain := func(key plan.Expr) plan.Expr {
		if !plan.MayFail(key) && plan.VolatilityOf(key) != plan.Random {
			return key
		}
		i := slices.IndexFunc(computed, func(item plan.Item) bool { return item.Expr == key })
		if i < 0 {
			i, computed = len(computed), append(computed, plan.As(key, "key"))
		}
		return computed[i].Column
	}
	items := plan.Keep(n.Input.Columns()...)
	for _, item := range n.Items {
		call := *item.Expr.(*plan.WindowCall)
		call.PartitionBy, call.OrderBy = slices.Clone(call.PartitionBy), slices.Clone(call.OrderBy)
		for i, key := range call.PartitionBy {
			call.PartitionBy[i] = plain(key)
		}
		for i, key := range call.OrderBy {
			call.OrderBy[i].Expr = plain(key.Expr)
		}
		items = append(items, plan.Item{Column: item.Column, Expr: &call})
	}
	return selectList(p.items(items)) + p.source(plan.Extend(n.Input, computed...))
}

// inSparkOrder returns keys that put the NULLs inside arrays and structs first.
func inSparkOrder(keys []plan.SortKey) []plan.SortKey {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if t := key.Expr.Type(); t.IsNested() {
			keys[i].Expr = &plan.Call{Args: []plan.Expr{key.Expr}, T: t, DuckDB: function.OrderKey("$1", t)}
		}
	}
	return keys
}

func (p *printer) orderBy(keys []plan.SortKey) string {
	keys = slices.DeleteFunc(slices.Clone(keys), func(key plan.SortKey) bool {
		_, constant := key.Expr.(*plan.Literal)
		return constant
	})
	if len(keys) == 0 {
		return ""
	}
	return " ORDER BY " + p.sortKeys(keys)
}

func (p *printer) sortKeys(keys []plan.SortKey) string {
	return list(keys, func(key plan.SortKey) string {
		sql := p.expr(key.Expr)
		if key.Descending {
			sql += " DESC"
		}
		if key.NullsFirst {
			return sql + " NULLS FIRST"
		}
		return sql + " NULLS LAST"
	})
}

func (p *printer) limit(n *plan.Limit) string {
	var sql string
	if _, sorted := n.Input.(*plan.Sort); sorted {
		sql = p.body(n.Input)
	} else {
		sql = selectList(p.columns(n.Columns())) + p.source(n.Input)
	}
	if n.Count != nil {
		sql += " LIMIT " + p.expr(n.Count)
	}
	if n.Offset != nil {
		sql += " OFFSET " + p.expr(n.Offset)
	}
	return sql
}

func (p *printer) setOp(n *plan.SetOp) string {
	word := [...]string{plan.Union: " UNION ", plan.Intersect: " INTERSECT ", plan.Except: " EXCEPT "}[n.Kind]
	if n.All {
		word += "ALL "
	}
	inputs := make([]string, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i] = "(" + p.query(input) + ")"
	}
	return strings.Join(inputs, word)
}

// generate relies on DuckDB walking the unnests of one select list in step.
func (p *printer) generate(n *plan.Generate) string {
	array := plan.As(n.Array, "array")
	elements := p.name(array.Column)
	positions := "range(len(" + elements + "))"
	if n.Outer {
		orNull := "CASE WHEN len(" + elements + ") > 0 THEN %s ELSE [NULL] END"
		elements, positions = fmt.Sprintf(orNull, elements), fmt.Sprintf(orNull, positions)
	}
	var selected []string
	for _, column := range n.Input.Columns() {
		selected = append(selected, p.name(column))
	}
	if n.Position != nil {
		selected = append(selected, "CAST(unnest("+positions+") AS INTEGER) AS "+p.name(n.Position))
	}
	selected = append(selected, "unnest("+elements+") AS "+p.name(n.Element))
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + p.from(plan.Extend(n.Input, array))
}

func (p *printer) values(n *plan.Values) string {
	switch {
	case len(n.Cols) == 0 && len(n.Rows) != 1:
		return selectList("") + " FROM range(" + strconv.Itoa(len(n.Rows)) + ")"
	case len(n.Cols) == 0:
		return selectList("")
	case len(n.Rows) == 0:
		return "SELECT " + list(n.Cols, func(c *plan.Column) string { return ducksql.Literal(c.T, nil) + " AS " + p.name(c) }) + " WHERE false"
	default:
		rows := list(n.Rows, func(row []plan.Expr) string { return "(" + p.exprs(row) + ")" })
		return "SELECT * FROM (VALUES " + rows + ")" + p.alias(n.Cols)
	}
}

// recursive counts rounds in an extra column, since DuckDB would go on for ever.
func (p *printer) recursive(n *plan.Recursive) string {
	loop, columns := p.nameOf(n.Loop, "r"), p.columns(n.Cols)
	tooDeep := ducksql.String(fmt.Sprintf(
		"[RECURSION_LEVEL_LIMIT_EXCEEDED] the recursion of `%s` went past %d levels", n.Loop.Name, n.MaxLevels))
	// The check is in the step itself, where no filter from above can get past it.
	next := fmt.Sprintf("invoke(lambda done: CASE WHEN done < %d THEN done + 1 ELSE error(%s) END, (SELECT max(level) FROM %s))", n.MaxLevels, tooDeep, loop)
	return fmt.Sprintf("WITH RECURSIVE %[1]s(%[2]s, level) AS (SELECT *, 1 FROM %[3]s UNION ALL SELECT *, %[5]s FROM %[4]s) SELECT %[2]s FROM %[1]s",
		loop, columns, p.from(n.Anchor), p.from(n.Step), next)
}
