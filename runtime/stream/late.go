package stream

// An operator finds a row late after filters have passed it and projections have cut it down.
// To keep it as it arrived, those steps are run again with the input's columns carried along.
// That happens only in a batch that has late rows.

import (
	"slices"

	"github.com/millrace-data/millrace/expectations"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// lateRule is the name under which late rows are quarantined. No dataset can be called latePlace.
const lateRule, latePlace = "late", "/late"

// arrivals are the rows of a batch that are in time. They may be read many times.
type arrivals struct {
	rows plan.Node
	// first is the earliest watermark at which one of them would be late, or never if there are none.
	first int64
}

func (r *rewriter) arrivals(side plan.Side) arrivals {
	return r.punctual(side, r.gained(side.Rows), side.Late)
}

// punctual sets a side's late rows aside. rows are those of the side, or stand for them.
func (r *rewriter) punctual(side plan.Side, rows plan.Node, deadline plan.Deadline) arrivals {
	if rows = r.pin(rows); deadline.Time == nil {
		return arrivals{rows, dawn}
	}
	due, before := dueAt(deadline, timeless), r.clock.before
	found := r.numbers(rows, summary("min", due, ahead(due, before)), library.CountWhere(reached(due, before)))
	if found[1] > 0 && r.err == nil {
		r.quarantineLate(side)
		rows = &plan.Filter{Input: rows, Predicate: ahead(due, before)}
	}
	return arrivals{rows, found[0]}
}

// quarantineLate keeps each row of the input once, however many windows it has missed.
func (r *rewriter) quarantineLate(side plan.Side) {
	for _, t := range r.trace(side.Rows) {
		late := &plan.Filter{Input: t.rows, Predicate: reached(dueAt(side.Late, timeless), r.clock.before)}
		numbered, copyNumber := number(late, t.id)
		once := &plan.Filter{Input: numbered, Predicate: library.Must("=", copyNumber, plan.Int(1))}
		staged, err := r.batch.Stage(r.ctx, plan.Select(once, t.shown...))
		if !r.check(err) {
			return
		}
		if r.batch.Counts.Rows.Late += staged.Rows; staged.Rows > 0 {
			r.quarantine(latePlace, staged.Plan)
		}
	}
}

func (r *rewriter) quarantine(place string, rows plan.Node) {
	if r.err == nil {
		r.check(r.batch.Quarantine(r.ctx, place, expectations.WithFailedRules(rows, rows.Columns(), library.Must("array", plan.String(lateRule)))))
	}
}

// declareLate gives the quarantine its columns before it has rows, so that a query of it binds either way.
func (r *rewriter) declareLate(clauses []*plan.Watermark) {
	flow := r.batch.Flow
	if r.batch.Before != nil && r.batch.Before.Definition == flow.Definition {
		return
	}
	for _, clause := range clauses {
		r.quarantine(latePlace, plan.Empty(clause.Shown()))
	}
	if flow.Rules.Drops() {
		r.quarantine(flow.Rules.Dataset, plan.Empty(flow.Plan.Columns()))
	}
}

func number(rows plan.Node, within ...plan.Expr) (plan.Node, *plan.Column) {
	item := plan.As(&plan.WindowCall{Func: library.Windowed("row_number"), PartitionBy: within}, "number")
	return &plan.Window{Input: rows, Items: []plan.Item{item}}, item.Column
}

// traced is some of the rows that a batch adds to a node. Beside the node's columns,
// each has those of the input row that it came from, and a number for that row.
type traced struct {
	rows  plan.Node
	shown []*plan.Column
	id    *plan.Column
}

func (t traced) project(items []plan.Item) traced {
	carried := plan.Without(append(slices.Clip(t.shown), t.id), plan.ItemColumns(items)...)
	t.rows = &plan.Project{Input: t.rows, Items: slices.Concat(items, plan.Keep(carried...))}
	return t
}

// trace has one entry for each branch of the unions under n. It goes no deeper than a node that has state or expectations.
func (r *rewriter) trace(n plan.Node) (all []traced) {
	inputs, shown := plan.Inputs(n), n.Columns()
	growing := slices.DeleteFunc(slices.Clone(inputs), func(input plan.Node) bool { return r.growths.Of(input) == plan.Static })
	_, isUnion := n.(*plan.SetOp)
	_, isGuard := n.(*plan.Guard)
	clause, isClause := n.(*plan.Watermark)
	if isClause {
		shown = clause.Shown()
	}
	if isClause || isGuard || r.growths.Timed(n) != nil || removesDuplicates(n) || len(growing) != 1 && !isUnion {
		rows, id := number(r.gained(n))
		return []traced{{rows, shown, id}}
	}
	for _, input := range growing {
		for _, t := range r.trace(input) {
			switch n := n.(type) {
			case *plan.Project:
				t = t.project(n.Items)
			case *plan.SetOp:
				t = t.project(plan.Rename(input, n.Cols).(*plan.Project).Items)
			default:
				below := slices.Clone(inputs)
				below[slices.Index(inputs, input)] = t.rows
				t.rows = plan.WithInputs(n, below...)
			}
			all = append(all, t)
		}
	}
	return all
}
