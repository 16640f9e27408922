package spark

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/sparksql"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// printer turns one plan into one statement. Each column has one generated name,
// so references need no qualifier. A node reached twice becomes a common table expression.
type printer struct {
	statement
	now time.Time
	// zoneFixed is set once a call depends on the session's zone, and lenient once one needs ANSI mode off.
	zoneFixed, lenient bool
	// refusal is the first reason why Spark cannot run the plan.
	refusal error

	id     string
	names  map[any]string
	serial int
	uses   map[plan.Node]int
	free   plan.FreeColumns
	ctes   []string
}

// statement is a query, with the files that it reads and the settings that give it its meaning.
type statement struct {
	sql   string
	views []fileView
	session
}

// session is the settings that calls are bound under. A statement has just one.
type session struct {
	ansi bool
	zone string
}

// Check says why Spark cannot run a plan, as far as that is known without asking. The plan may still have its scans.
func Check(root plan.Node) error {
	root = plan.Rewrite(plan.Prune(root), func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Scan:
			return plan.Empty(n.Cols)
		case *plan.Guard:
			return &plan.Filter{Input: n.Input, Predicate: library.All(n.Conditions...)}
		default:
			return n
		}
	})
	_, err := printJob(engine.Job{Plan: root}, func(p *printer, root plan.Node) string {
		for _, column := range root.Columns() {
			p.requireStorable(column.T)
		}
		return p.query(root)
	})
	return err
}

// printJob tries Spark's default session first, and then the one that the plan's calls turned out to need.
func printJob(job engine.Job, outermost func(p *printer, root plan.Node) string) (statement, error) {
	root := plan.Prune(job.Plan)
	uses := map[plan.Node]int{}
	for n := range plan.Nodes(root) {
		for _, input := range append(plan.Inputs(n), plan.SubqueryPlans(plan.NodeExprs(n)...)...) {
			uses[input]++
		}
	}
	attempt := func(s session, zoneFixed bool) *printer {
		p := &printer{now: job.Now, zoneFixed: zoneFixed, id: uuid.NewString(), names: map[any]string{}, uses: uses, free: plan.FreeColumns{}}
		p.session = s
		if p.sql = outermost(p, root); len(p.ctes) > 0 {
			p.sql = "WITH " + strings.Join(p.ctes, ", ") + " " + p.sql
		}
		return p
	}
	usual := session{ansi: true, zone: "UTC"}
	p := attempt(usual, false)
	if needed := (session{ansi: !p.lenient, zone: p.zone}); p.refusal == nil && needed != usual {
		p = attempt(needed, true)
	}
	return p.statement, p.refusal
}

// refuse records why the plan cannot run, and returns SQL that stands in for the part.
func (p *printer) refuse(format string, args ...any) string {
	if p.refusal == nil {
		p.refusal = cannotRun(format, args...)
	}
	return "NULL"
}

// requireStorable refuses the types that Spark holds otherwise than our files do.
func (p *printer) requireStorable(t types.Type) {
	for _, kind := range []types.Kind{types.KindVariant, types.KindCalendarInterval} {
		if t.Contains(kind) {
			p.refuse("Spark and the embedded engine store values of type %s differently", strings.ToUpper(kind.String()))
		}
	}
}

func (p *printer) fresh(prefix string) string {
	p.serial++
	return prefix + strconv.Itoa(p.serial)
}

func (p *printer) name(column *plan.Column) string { return p.nameOf(column, "c") }

func (p *printer) nameOf(thing any, prefix string) string {
	if p.names[thing] == "" {
		p.names[thing] = p.fresh(prefix)
	}
	return p.names[thing]
}

func (p *printer) columns(columns []*plan.Column) string { return list(columns, p.name) }

// alias names a table expression and, by position, its columns.
func (p *printer) alias(columns []*plan.Column) string {
	if len(columns) == 0 {
		return " AS " + p.fresh("t")
	}
	return " AS " + p.fresh("t") + "(" + p.columns(columns) + ")"
}

// from prints a table expression that exposes the node's columns.
func (p *printer) from(n plan.Node) string { return "(" + p.query(n) + ") AS " + p.fresh("t") }

// query prints a SELECT of exactly the node's columns, in order.
func (p *printer) query(n plan.Node) string {
	if p.names[n] == "" {
		if p.uses[n] < 2 || len(p.free.Of(n)) > 0 || readsLoop(n) {
			return p.body(n)
		}
		body := p.body(n)
		p.ctes = append(p.ctes, p.nameOf(n, "s")+" AS ("+body+")")
	}
	return "SELECT * FROM " + p.names[n]
}

// readsLoop reports whether n reads the previous round of a recursion that encloses it.
func readsLoop(root plan.Node) bool {
	var inside []*plan.Loop
	for n := range plan.Nodes(root) {
		switch n := n.(type) {
		case *plan.Recursive:
			inside = append(inside, n.Loop)
		case *plan.Previous:
			if !slices.Contains(inside, n.Loop) {
				return true
			}
		}
	}
	return false
}

func (p *printer) body(n plan.Node) string {
	all := p.columns(n.Columns())
	switch n := n.(type) {
	case *plan.Project:
		return p.selectFrom(n.Input, p.items(n.Items))
	case *plan.Filter:
		return p.selectFrom(n.Input, all) + " WHERE " + p.expr(n.Predicate)
	case *plan.Join:
		return selectList(all) + " FROM " + p.join(n)
	case *plan.Aggregate:
		return p.aggregate(n)
	case *plan.Window:
		return p.selectFrom(n.Input, p.items(append(plan.Keep(n.Input.Columns()...), n.Items...)))
	case *plan.Distinct:
		return strings.Replace(p.selectFrom(n.Input, all), "SELECT", "SELECT DISTINCT", 1)
	case *plan.Sort:
		return p.selectFrom(n.Input, all) + p.orderBy(n.Keys)
	case *plan.Limit:
		return p.selectFrom(n.Input, all) + p.count(" LIMIT ", n.Count) + p.count(" OFFSET ", n.Offset)
	case *plan.SetOp:
		return selectList(all) + " FROM (" + p.setOp(n) + ")" + p.alias(n.Cols)
	case *plan.Generate:
		return p.selectFrom(n.Input, all) + p.lateralView(n)
	case *plan.Watermark:
		return p.query(n.Input)
	case *plan.Values:
		return p.values(n)
	case *plan.Range:
		return selectList(all) + " FROM range(" + p.exprs([]plan.Expr{n.Start, n.End, n.Step}) + ")" + p.alias(n.Columns())
	case *plan.Recursive:
		return p.recursive(n)
	case *plan.Previous:
		return selectList(all) + " FROM " + p.nameOf(n.Loop, "r") + p.alias(n.Cols)
	case *plan.ReadParquet:
		return p.readParquet(n)
	case *plan.ReadText:
		return p.readText(n)
	default:
		return p.refuse("Spark has no counterpart of one of its steps")
	}
}

// selectList stands a placeholder in for no columns, which SQL cannot say.
func selectList(items string) string { return "SELECT " + cmp.Or(items, "true AS unit") }

func (p *printer) selectFrom(input plan.Node, items string) string {
	return selectList(items) + " FROM " + p.from(input)
}

func (p *printer) items(items []plan.Item) string {
	return list(items, func(item plan.Item) string {
		if item.Expr == plan.Expr(item.Column) {
			return p.name(item.Column)
		}
		return p.expr(item.Expr) + " AS " + p.name(item.Column)
	})
}

func (p *printer) noRows(columns []*plan.Column) string {
	return selectList(list(columns, func(c *plan.Column) string {
		p.requireStorable(c.T)
		return sparksql.Literal(c.T, nil) + " AS " + p.name(c)
	})) + " WHERE false"
}

func list[T any](elements []T, spell func(T) string) string {
	return strings.Join(spellEach(elements, spell), ", ")
}

func spellEach[T any](elements []T, spell func(T) string) []string {
	spelt := make([]string, len(elements))
	for i, element := range elements {
		spelt[i] = spell(element)
	}
	return spelt
}
