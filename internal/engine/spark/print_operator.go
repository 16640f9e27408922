package spark

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

var joinWords = [...]string{
	plan.InnerJoin: " JOIN ", plan.LeftJoin: " LEFT JOIN ", plan.RightJoin: " RIGHT JOIN ",
	plan.FullJoin: " FULL JOIN ", plan.SemiJoin: " LEFT SEMI JOIN ", plan.AntiJoin: " LEFT ANTI JOIN ",
}

func (p *printer) join(n *plan.Join) string {
	sql := p.from(n.Left) + joinWords[n.Kind]
	if n.Lateral {
		sql += "LATERAL "
	}
	if sql += p.from(n.Right); n.On != nil {
		sql += " ON " + p.expr(n.On)
	}
	return sql
}

// aggregate first copies each key to a column of its own, so that equal keys stay apart and no constant is an ordinal.
func (p *printer) aggregate(n *plan.Aggregate) string {
	if len(n.Keys)+len(n.Aggregates) == 0 && n.Sets == nil {
		return selectList("")
	}
	grouped := slices.Concat(n.Sets...)
	var copies, outputs []plan.Item
	id := "0L"
	for i, key := range n.Keys {
		copies = append(copies, plan.As(key.Expr, key.Column.Name))
		output, absent := plan.Item{Column: key.Column, Expr: copies[i].Column}, "grouping("+p.name(copies[i].Column)+")"
		if n.Sets != nil && !slices.Contains(grouped, i) {
			output.Expr, absent = plan.Null(key.Column.T), "1"
		}
		outputs, id = append(outputs, output), id+fmt.Sprintf(" + %s * %dL", absent, 1<<(len(n.Keys)-1-i))
	}
	outputs = append(outputs, n.Aggregates...)
	if n.GroupingID != nil {
		outputs = append(outputs, plan.Item{Column: n.GroupingID, Expr: (&plan.Call{T: types.BigInt}).InSpark(id)})
	}
	sql, keys := p.selectFrom(plan.Extend(n.Input, copies...), p.items(outputs)), plan.ItemColumns(copies)
	switch {
	case n.Sets != nil:
		return sql + " GROUP BY GROUPING SETS (" + list(n.Sets, func(set []int) string {
			return "(" + list(set, func(key int) string { return p.name(keys[key]) }) + ")"
		}) + ")"
	case len(keys) > 0:
		return sql + " GROUP BY " + p.columns(keys)
	default:
		return sql
	}
}

// orderBy leaves out constants, which Spark would take for ordinals.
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

// count prints a clause, if there is one, that Spark wants an INT in.
func (p *printer) count(keyword string, count plan.Expr) string {
	if count == nil {
		return ""
	}
	// One that is too large becomes NULL, which Spark refuses.
	return keyword + "try_cast(" + p.expr(count) + " AS INT)"
}

func (p *printer) setOp(n *plan.SetOp) string {
	word := [...]string{plan.Union: " UNION ", plan.Intersect: " INTERSECT ", plan.Except: " EXCEPT "}[n.Kind]
	if n.All {
		word += "ALL "
	}
	return strings.Join(spellEach(n.Inputs, func(input plan.Node) string { return "(" + p.query(input) + ")" }), word)
}

func (p *printer) lateralView(n *plan.Generate) string {
	generator, outputs := "explode", p.name(n.Element)
	if n.Position != nil {
		generator, outputs = "posexplode", p.name(n.Position)+", "+outputs
	}
	if n.Outer {
		generator = "OUTER " + generator
	}
	return " LATERAL VIEW " + generator + "(" + p.expr(n.Array) + ") " + p.fresh("t") + " AS " + outputs
}

func (p *printer) values(n *plan.Values) string {
	switch {
	case len(n.Rows) == 0:
		return p.noRows(n.Cols)
	case len(n.Cols) == 0 && len(n.Rows) == 1:
		return selectList("")
	case len(n.Cols) == 0:
		return fmt.Sprintf("%s FROM range(%d)", selectList(""), len(n.Rows))
	}
	// Spark would spread a lone struct over the columns, so each row gets one more.
	rows := list(n.Rows, func(row []plan.Expr) string { return "(" + p.exprs(row) + ", true)" })
	return selectList(p.columns(n.Cols)) + " FROM VALUES " + rows + p.alias(append(slices.Clip(n.Cols), plan.NewColumn("", types.Boolean)))
}

func (p *printer) recursive(n *plan.Recursive) string {
	return fmt.Sprintf("WITH RECURSIVE %[1]s(%[2]s) MAX RECURSION LEVEL %[3]d AS ((%[4]s) UNION ALL (%[5]s)) SELECT %[2]s FROM %[1]s",
		p.nameOf(n.Loop, "r"), p.columns(n.Cols), n.MaxLevels, p.query(n.Anchor), p.query(n.Step))
}
