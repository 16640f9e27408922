package incremental

import (
	"slices"

	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// reach is the rows that a change may concern: those that any of its touches does. It may
// take in too many, but it judges by values alone, so it splits every version of a result alike.
type reach []touch

// touch concerns the rows whose key is one of keys, of which there is at least one. With no key, that is every row.
type touch struct {
	keys plan.Node
	key  []plan.Expr
}

func (r reach) isNone() bool { return len(r) == 0 }

func (r reach) isAll() bool {
	return slices.ContainsFunc(r, func(t touch) bool { return len(t.key) == 0 })
}

// inside returns the rows within reach. Like outside, it takes and gives nil for none.
func (r reach) inside(rows plan.Node) plan.Node {
	switch {
	case rows == nil || r.isNone():
		return nil
	case r.isAll():
		return rows
	case len(r) == 1:
		return r[0].join(plan.SemiJoin, rows)
	}
	var touched []plan.Expr
	for _, t := range r {
		keys, matches := t.match()
		touched = append(touched, &plan.Subquery{Kind: plan.Exists, Plan: &plan.Project{Input: &plan.Filter{Input: keys, Predicate: matches}}})
	}
	return &plan.Filter{Input: rows, Predicate: library.Any(touched...)}
}

func (r reach) outside(rows plan.Node) plan.Node {
	if rows == nil || r.isAll() {
		return nil
	}
	for _, t := range r {
		rows = t.join(plan.AntiJoin, rows)
	}
	return rows
}

func (t touch) join(kind plan.JoinKind, rows plan.Node) plan.Node {
	keys, matches := t.match()
	return &plan.Join{Kind: kind, Left: rows, Right: keys, On: matches}
}

func (t touch) match() (keys plan.Node, matches plan.Expr) {
	keys = plan.Alias(t.keys)
	terms := make([]plan.Expr, len(t.key))
	for i, column := range keys.Columns() {
		terms[i] = library.Must("<=>", library.Comparable(t.key[i]), column)
	}
	return keys, library.All(terms...)
}

func comparableItems(key []plan.Expr) []plan.Item {
	items := make([]plan.Item, len(key))
	for i, e := range key {
		items[i] = plan.As(library.Comparable(e), "key")
	}
	return items
}

func columnsFor(key []plan.Expr) []*plan.Column { return plan.ItemColumns(comparableItems(key)) }

// valuesOf returns the key of each row, or nil for nil.
func valuesOf(rows plan.Node, key []plan.Expr) plan.Node {
	if rows == nil {
		return nil
	}
	return &plan.Project{Input: rows, Items: comparableItems(key)}
}

func (d *deriver) distinct(keys plan.Node) plan.Node {
	if keys == nil {
		return nil
	}
	return d.stage(&plan.Distinct{Input: keys})
}

// touching returns the reach of some changed rows, given a key over them and the same key over the rows to be reached.
func (d *deriver) touching(changed plan.Node, theirs, ours []plan.Expr) reach {
	if keys := d.distinct(valuesOf(changed, theirs)); keys != nil {
		return reach{{keys, ours}}
	}
	return nil
}

// reachOf returns the rows, of the given columns, that a condition may pair with a changed row of n.
func (d *deriver) reachOf(n plan.Node, condition plan.Expr, columns []*plan.Column) reach {
	theirs, ours := equalities(condition, n.Columns(), columns)
	return d.touching(d.settled(n).rows(), theirs, ours)
}

// equalities returns the expressions, over the columns of one side and of the other, that a condition needs to be equal.
func equalities(condition plan.Expr, one, other []*plan.Column) (ofOne, ofOther []plan.Expr) {
	for _, term := range plan.Conjuncts(condition) {
		call, ok := term.(*plan.Call)
		if !ok || !slices.Contains([]string{"=", "==", "<=>"}, call.Name) || len(call.Args) != 2 || hasSubquery(call) {
			continue
		}
		a, b := call.Args[0], call.Args[1]
		if !plan.IsOver(a, one) {
			a, b = b, a
		}
		if plan.IsOver(a, one) && plan.IsOver(b, other) && a.Type().Equal(b.Type()) {
			ofOne, ofOther = append(ofOne, a), append(ofOther, b)
		}
	}
	return ofOne, ofOther
}

// reachOfSubqueries returns the rows of an operator's input for which some subquery may have another value.
func (d *deriver) reachOfSubqueries(n plan.Node) (all reach) {
	for e := range plan.Subexprs(plan.NodeExprs(n)...) {
		subquery, ok := e.(*plan.Subquery)
		switch {
		case !ok:
		case d.isCorrelated(subquery.Plan):
			all = append(all, d.reachOfCorrelated(subquery.Plan, plan.Inputs(n)[0].Columns())...)
		case subquery.Kind == plan.In && !hasSubquery(subquery.Args...):
			all = append(all, d.reachOfIn(subquery)...)
		default:
			all = append(all, d.reachOf(subquery.Plan, nil, nil)...)
		}
	}
	return all
}

// reachOfCorrelated relies on an outer row seeing only those rows of a part that pass the filter above it.
func (d *deriver) reachOfCorrelated(subquery plan.Node, outer []*plan.Column) (all reach) {
	for _, part := range d.parts(subquery) {
		var condition plan.Expr
		if filter, ok := part.reader.(*plan.Filter); ok && filter.Input == part.node {
			condition = filter.Predicate
		}
		all = append(all, d.reachOf(part.node, condition, outer)...)
	}
	return all
}

// reachOfIn minds that a NULL, on either side, makes the answer depend on values that are not equal.
func (d *deriver) reachOfIn(in *plan.Subquery) reach {
	changed := d.settled(in.Plan).rows()
	if changed == nil {
		return nil
	}
	values := plan.Exprs(in.Plan.Columns())
	if all := d.touching(&plan.Filter{Input: changed, Predicate: anyNull(values)}, nil, nil); all != nil {
		return all
	}
	yes := &plan.Project{Input: plan.OneRow(), Items: []plan.Item{plan.As(plan.Bool(true), "key")}}
	return append(d.touching(changed, values, in.Args), touch{yes, []plan.Expr{anyNull(in.Args)}})
}

func anyNull(exprs []plan.Expr) plan.Expr {
	tests := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		tests[i] = library.Must("isnull", e)
	}
	return library.Any(tests...)
}
