package incremental

import (
	"slices"

	"github.com/millrace-data/millrace/internal/sql/plan"
)

func (d *deriver) join(n *plan.Join, c Change) Change {
	if slices.ContainsFunc(plan.SubqueryPlans(plan.NodeExprs(n)...), d.isAffected) {
		return d.whole(c)
	}
	if d.isCorrelated(n.Right) {
		return d.rowByRow(n, c, 0, d.reachOfCorrelated(n.Right, n.Left.Columns()))
	}
	switch n.Kind {
	case plan.InnerJoin:
		return d.innerJoin(n, c)
	case plan.FullJoin:
		left, right := equalities(n.On, n.Left.Columns(), n.Right.Columns())
		return d.keyByKey(n, c, left, right)
	case plan.RightJoin:
		return d.rowByRow(n, c, 1, d.reachOf(n.Left, n.On, n.Right.Columns()))
	default:
		return d.rowByRow(n, c, 0, d.reachOf(n.Right, n.On, n.Left.Columns()))
	}
}

// isAffected reports whether anything that a subquery reads has changed.
func (d *deriver) isAffected(subquery plan.Node) bool {
	if !d.isCorrelated(subquery) {
		return !d.settled(subquery).isNone()
	}
	return slices.ContainsFunc(d.parts(subquery), func(p part) bool { return !d.of(p.node).isNone() })
}

// innerJoin pairs the changed rows of one side with all of the other, and its lasting rows with the other's changed ones.
func (d *deriver) innerJoin(n *plan.Join, c Change) Change {
	sides, first, second := plan.Inputs(n), 0, 1
	if d.of(n.Left).isMixed() && !d.of(n.Right).isMixed() {
		first, second = 1, 0
	}
	one, other := d.of(sides[first]), d.of(sides[second])
	var lasting plan.Node
	switch {
	case other.isNone():
	case one.Removed == nil:
		lasting = one.Old
	case one.Added == nil:
		lasting = one.New
	default:
		if near := d.reachOf(sides[second], n.On, sides[first].Columns()); !near.isNone() {
			lasting = d.stage(Surplus(Net(near.inside(one.New), one.Added)))
		}
		other = d.settled(sides[second])
	}
	pairs := func(join, ofOne, ofOther plan.Node) plan.Node {
		var rest plan.Node
		if lasting != nil {
			rest = withInput(withInput(join, first, lasting), second, ofOther)
		}
		return union(n.Columns(), withInput(join, first, ofOne), rest)
	}
	c.Added, c.Removed = pairs(c.New, one.Added, other.Added), pairs(c.Old, one.Removed, other.Removed)
	return c
}
