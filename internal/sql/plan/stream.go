package plan

import "slices"

// Growth says how a plan's result changes as its streams deliver more rows.
type Growth uint8

// From the simplest.
const (
	// Static reads no stream.
	Static Growth = iota
	// Grows only ever gains rows.
	Grows
	// Revises may change or take back rows, as a running total does.
	Revises
)

// Growths classifies the nodes of a plan, each once.
type Growths map[Node]Growth

// Of returns how n's result changes. A table that a stream is joined to
// counts as fixed: rows already joined are never revisited.
func (g Growths) Of(n Node) Growth {
	growth, ok := g[n]
	if !ok {
		growth = g.classify(n)
		g[n] = growth
	}
	return growth
}

func (g Growths) classify(n Node) Growth {
	if scan, ok := n.(*Scan); ok && scan.Stream {
		return Grows
	}
	for _, subquery := range SubqueryPlans(NodeExprs(n)...) {
		if g.Of(subquery) != Static {
			return Revises
		}
	}
	inputs := mapSlice(Inputs(n), g.Of)
	if len(inputs) == 0 {
		return Static
	}
	if worst := slices.Max(inputs); worst != Grows {
		return worst
	}
	if keepsGrowing(n, inputs) {
		return Grows
	}
	return Revises
}

// keepsGrowing reports whether n only gains rows when some inputs do and the rest are fixed.
func keepsGrowing(n Node, inputs []Growth) bool {
	switch n := n.(type) {
	case *Filter, *Project, *Generate, *Sort, *Watermark, *Guard, *Distinct:
		return true
	case *Aggregate:
		return len(n.Aggregates) == 0 && len(n.Keys) > 0 && n.Sets == nil
	case *SetOp:
		return n.Kind == Union && !slices.Contains(inputs, Static)
	case *Join:
		switch n.Kind {
		case InnerJoin:
			return !n.Lateral || inputs[1] == Static
		case LeftJoin, SemiJoin, AntiJoin:
			return inputs[1] == Static
		case RightJoin:
			return inputs[0] == Static
		}
	}
	return false
}
