package duckdb

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-data/millrace/internal/engine"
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
	free      plan.FreeColumns
	loops     map[plan.Node][]*plan.Loop
	ctes      []string
	callbacks []*plan.Callback
	// groupFiles returns nil for files that are to be read with a stated schema.
	groupFiles func([]plan.ParquetFile) []fileGroup
}

// statement is SQL with the Go functions that it calls.
type statement struct {
	sql       string
	callbacks []*plan.Callback
}

// printPlan prints a query whose select list is output of each column's generated name.
func (e *Engine) printPlan(ctx context.Context, job engine.Job, output func(name string, column *plan.Column) string) statement {
	p := &printer{now: job.Now, names: map[any]string{}, uses: map[plan.Node]int{}, free: plan.FreeColumns{}, loops: map[plan.Node][]*plan.Loop{}}
	root := plan.Prune(job.Plan)
	inspect := needsStatistics(root)
	p.groupFiles = func(files []plan.ParquetFile) []fileGroup {
		if !inspect {
			return nil
		}
		return e.groupByLayout(ctx, files)
	}
	for n := range plan.Nodes(root) {
		for _, input := range below(n) {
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
	return p.uses[n] > 1 && len(p.free.Of(n)) == 0 && len(p.outerLoops(n)) == 0
}

// outerLoops returns the enclosing recursions whose previous round n reads.
func (p *printer) outerLoops(n plan.Node) []*plan.Loop {
	loops, known := p.loops[n]
	if known {
		return loops
	}
	for _, input := range below(n) {
		for _, loop := range p.outerLoops(input) {
			if own, ok := n.(*plan.Recursive); (!ok || own.Loop != loop) && !slices.Contains(loops, loop) {
				loops = append(loops, loop)
			}
		}
	}
	if previous, ok := n.(*plan.Previous); ok {
		loops = []*plan.Loop{previous.Loop}
	}
	p.loops[n] = loops
	return loops
}

func below(n plan.Node) []plan.Node {
	return append(plan.Inputs(n), plan.SubqueryPlans(plan.NodeExprs(n)...)...)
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
	return " FROM " + p.joinable(n.Input) + " WHERE " + p.condition(n.Predicate, n)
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
		n = p.merged(n)
		return selectList(p.items(n.Items)) + p.source(n.Input)
	case *plan.Filter:
		return all() + p.filtered(n)
	case *plan.Join:
		return all() + " FROM " + p.join(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		return p.windowed(n)
	case *plan.Distinct:
		return strings.Replace(all(), "SELECT", "SELECT DISTINCT", 1) + p.source(n.Input)
	case *plan.Sort:
		return all() + p.source(n.Input) + p.orderBy(inSparkOrder(n.Keys))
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

// merged folds a projection that only renames into those below it, since DuckDB plans each level of nesting anew.
func (p *printer) merged(n *plan.Project) *plan.Project {
	for {
		inner, ok := n.Input.(*plan.Project)
		if !ok || p.isShared(inner) {
			return n
		}
		unused := make(map[plan.Expr]plan.Expr, len(inner.Items))
		for _, item := range inner.Items {
			unused[item.Column] = item.Expr
		}
		items := make([]plan.Item, len(n.Items))
		for i, item := range n.Items {
			if items[i] = (plan.Item{Column: item.Column, Expr: unused[item.Expr]}); items[i].Expr == nil {
				return n
			}
			delete(unused, item.Expr)
		}
		n = &plan.Project{Input: inner.Input, Items: items}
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
		return left + joinWords[n.Kind] + right + " ON " + p.condition(n.On, n)
	case n.Kind == plan.InnerJoin:
		return left + " CROSS JOIN " + right
	default:
		return left + joinWords[n.Kind] + right + " ON true"
	}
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
