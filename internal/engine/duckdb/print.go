package duckdb

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// printer turns one plan into one statement.
//
// Each column has one generated name, unique in the statement, so references
// need no qualifier, correlated ones resolve by SQL's own scoping, and no
// user's name can collide with anything. A node reached twice becomes a common
// table expression.
type printer struct {
	now       time.Time
	names     map[any]string
	serial    int
	uses      map[plan.Node]int
	ctes      []string
	callbacks []*plan.Callback
}

// statement is SQL with the Go functions that it calls.
type statement struct {
	sql       string
	callbacks []*plan.Callback
}

// printPlan prints a query whose select list is output of each column's generated name.
func printPlan(root plan.Node, now time.Time, output func(name string, column *plan.Column) string) statement {
	p := &printer{now: now, names: map[any]string{}, uses: map[plan.Node]int{}}
	root = plan.Prune(root)
	for n := range plan.Nodes(root) {
		for _, input := range append(plan.Inputs(n), plan.SubqueryPlans(plan.NodeExprs(n)...)...) {
			p.uses[input]++
		}
	}
	sql := selectList(list(root.Columns(), func(c *plan.Column) string { return output(p.name(c), c) })) + " FROM " + p.from(root)
	if len(p.ctes) > 0 {
		sql = "WITH " + strings.Join(p.ctes, ", ") + " " + sql
	}
	return statement{sql, p.callbacks}
}

func (p *printer) fresh(prefix string) string {
	p.serial++
	return prefix + strconv.Itoa(p.serial)
}

func (p *printer) name(column *plan.Column) string { return p.nameOf(column, "c") }

func (p *printer) nameOf(thing any, prefix string) string {
	name, ok := p.names[thing]
	if !ok {
		name = p.fresh(prefix)
		p.names[thing] = name
	}
	return name
}

func (p *printer) columns(columns []*plan.Column) string { return list(columns, p.name) }

// alias names a table expression and, by position, its columns.
func (p *printer) alias(columns []*plan.Column) string {
	if len(columns) == 0 {
		return " AS " + p.fresh("t")
	}
	return " AS " + p.fresh("t") + "(" + p.columns(columns) + ")"
}

// from prints a table expression that exposes exactly the node's columns.
func (p *printer) from(n plan.Node) string {
	if p.isShared(n) {
		return p.cte(n) + " AS " + p.fresh("t")
	}
	return "(" + p.body(n) + ")"
}

// query prints a SELECT of exactly the node's columns, in order.
func (p *printer) query(n plan.Node) string {
	if p.isShared(n) {
		return "SELECT * FROM " + p.cte(n)
	}
	return p.body(n)
}

func (p *printer) isShared(n plan.Node) bool {
	if _, named := p.names[n]; named {
		return true
	}
	if p.uses[n] < 2 || len(plan.OuterReferences(n)) > 0 {
		return false
	}
	return !readsOuterLoop(n)
}

func readsOuterLoop(root plan.Node) bool {
	own := map[*plan.Loop]bool{}
	for n := range plan.Nodes(root) {
		switch n := n.(type) {
		case *plan.Recursive:
			own[n.Loop] = true
		case *plan.Previous:
			if !own[n.Loop] {
				return true
			}
		}
	}
	return false
}

func (p *printer) cte(n plan.Node) string {
	if name, ok := p.names[n]; ok {
		return name
	}
	body := p.body(n)
	name, mode := p.nameOf(n, "s"), "MATERIALIZED"
	if plan.IsPlainRead(n) {
		// Reading files again is cheaper than buffering them, and lets filters reach the scan.
		mode = "NOT MATERIALIZED"
	}
	p.ctes = append(p.ctes, name+" AS "+mode+" ("+body+")")
	return name
}

// source prints a FROM clause for n, folding a filter and joins into the same block.
func (p *printer) source(n plan.Node) string {
	if filter, ok := n.(*plan.Filter); ok && !p.isShared(n) {
		return p.filtered(filter)
	}
	return " FROM " + p.joinable(n)
}

func (p *printer) filtered(n *plan.Filter) string {
	return " FROM " + p.joinable(n.Input) + " WHERE " + p.expr(n.Predicate)
}

func (p *printer) joinable(n plan.Node) string {
	if join, ok := n.(*plan.Join); ok && !p.isShared(n) {
		return p.join(join)
	}
	return p.from(n)
}

func (p *printer) body(n plan.Node) string {
	all := func() string { return selectList(p.columns(n.Columns())) }
	switch n := n.(type) {
	case *plan.Project:
		return selectList(p.items(n.Items)) + p.source(n.Input)
	case *plan.Filter:
		return all() + p.filtered(n)
	case *plan.Join:
		return all() + " FROM " + p.join(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		return selectList(p.items(append(plan.Keep(n.Input.Columns()...), n.Items...))) + p.source(n.Input)
	case *plan.Distinct:
		return strings.Replace(all(), "SELECT", "SELECT DISTINCT", 1) + p.source(n.Input)
	case *plan.Sort:
		return all() + p.source(n.Input) + p.orderBy(n.Keys)
	case *plan.Limit:
		return p.limit(n)
	case *plan.SetOp:
		return all() + " FROM (" + p.setOp(n) + ")" + p.alias(n.Cols)
	case *plan.Generate:
		return p.generate(n)
	case *plan.Watermark:
		return p.query(n.Input)
	case *plan.Values:
		return p.values(n)
	case *plan.Range:
		return all() + " FROM range(" + p.exprs([]plan.Expr{n.Start, n.End, n.Step}) + ")" + p.alias(n.Columns())
	case *plan.Recursive:
		return p.recursive(n)
	case *plan.Previous:
		return all() + " FROM " + p.nameOf(n.Loop, "r") + p.alias(n.Cols)
	case *plan.ReadParquet:
		return p.readParquet(n)
	case *plan.ReadText:
		return p.readText(n)
	default:
		panic(fmt.Sprintf("duckdb: cannot print %T", n))
	}
}

// selectList stands a placeholder in for no columns, which SQL cannot say.
func selectList(items string) string {
	if items == "" {
		return "SELECT true AS unit"
	}
	return "SELECT " + items
}

func (p *printer) items(items []plan.Item) string {
	return list(items, func(item plan.Item) string {
		if item.Expr == plan.Expr(item.Column) {
			return p.name(item.Column)
		}
		return p.expr(item.Expr) + " AS " + p.name(item.Column)
	})
}

var joinWords = [...]string{
	plan.InnerJoin: " JOIN ", plan.LeftJoin: " LEFT JOIN ", plan.RightJoin: " RIGHT JOIN ",
	plan.FullJoin: " FULL JOIN ", plan.SemiJoin: " SEMI JOIN ", plan.AntiJoin: " ANTI JOIN ",
}

func (p *printer) join(n *plan.Join) string {
	left, right := p.joinable(n.Left), p.from(n.Right)
	if n.Lateral && !p.isShared(n.Right) {
		right = "LATERAL " + right
	}
	switch {
	case n.On != nil:
		return left + joinWords[n.Kind] + right + " ON " + p.expr(n.On)
	case n.Kind == plan.InnerJoin:
		return left + " CROSS JOIN " + right
	default:
		return left + joinWords[n.Kind] + right + " ON true"
	}
}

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
	copies, outputs := make([]plan.Item, len(n.Keys)), make([]plan.Item, len(n.Keys))
	for i, key := range n.Keys {
		copies[i] = plan.As(key.Expr, key.Column.Name)
		outputs[i] = plan.Item{Column: key.Column, Expr: copies[i].Column}
	}
	keys := plan.ItemColumns(copies)
	selected := p.items(append(outputs, n.Aggregates...))
	if n.GroupingID != nil {
		selected += ", CAST(GROUPING(" + p.columns(keys) + ") AS BIGINT) AS " + p.name(n.GroupingID)
	}
	sets := list(n.Sets, func(set []int) string {
		return "(" + list(set, func(key int) string { return p.name(keys[key]) }) + ")"
	})
	return selectList(selected) + " FROM " + p.from(plan.Extend(n.Input, copies...)) + " GROUP BY GROUPING SETS (" + sets + ")"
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
	level := fmt.Sprintf("(SELECT max(level) FROM %s)", loop)
	return fmt.Sprintf("WITH RECURSIVE %[1]s(%[2]s, level) AS (SELECT *, 1 FROM %[3]s UNION ALL "+
		"SELECT *, %[5]s + 1 FROM %[4]s) SELECT %[2]s FROM %[1]s WHERE CASE WHEN level > %[6]d THEN error(%[7]s) ELSE true END",
		loop, columns, p.from(n.Anchor), p.from(n.Step)+fmt.Sprintf(" WHERE %s <= %d", level, n.MaxLevels), level, n.MaxLevels, tooDeep)
}

func list[T any](elements []T, spell func(T) string) string {
	var out strings.Builder
	for i, element := range elements {
		if i > 0 {
			out.WriteString(", ")
		}
		out.WriteString(spell(element))
	}
	return out.String()
}
