package plan

import (
	"slices"

	"github.com/millrace-data/millrace/internal/slice"
)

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
type Growths map[Node]streamFacts

type streamFacts struct {
	growth Growth
	// Only a node that grows has these two.
	times eventTimes
	timed *Timed
	// waits says that the node, or one below it, is timed.
	waits bool
}

// Of returns how n's result changes. A table that a stream is joined to
// counts as fixed: rows already joined are never revisited.
func (g Growths) Of(n Node) Growth { return g.facts(n).growth }

// Timed returns how n acts on the watermark, or nil if it does not.
func (g Growths) Timed(n Node) *Timed { return g.facts(n).timed }

// Waits reports whether any operator of a plan acts on the watermark.
func (g Growths) Waits(root Node) bool { return g.facts(root).waits }

// Watermarks returns the clauses that a plan's watermark is the least of, or none if nothing acts on it.
// A clause replaces those below it, unless some operator has already acted on them.
func (g Growths) Watermarks(root Node) (clauses []*Watermark) {
	if !g.Waits(root) {
		return nil
	}
	counts := func(n Node) bool {
		_, ok := n.(*Watermark)
		return ok && g.Of(n) == Grows && !g.Waits(n)
	}
	for n := range preorder([]Node{root}, func(n Node) []Node {
		if counts(n) {
			return nil
		}
		return Below(n)
	}) {
		if counts(n) {
			clauses = append(clauses, n.(*Watermark))
		}
	}
	return clauses
}

func (g Growths) facts(n Node) streamFacts {
	facts, ok := g[n]
	if !ok {
		facts = g.classify(n)
		g[n] = facts
	}
	return facts
}

func (g Growths) classify(n Node) streamFacts {
	if scan, ok := n.(*Scan); ok && scan.Stream {
		return streamFacts{growth: Grows}
	}
	subqueries := SubqueryPlans(NodeExprs(n)...)
	facts := streamFacts{growth: Revises, waits: slices.ContainsFunc(append(Inputs(n), subqueries...), g.Waits)}
	if slices.ContainsFunc(subqueries, func(subquery Node) bool { return g.Of(subquery) != Static }) {
		return facts
	}
	inputs := slice.Map(Inputs(n), g.Of)
	if len(inputs) == 0 || slices.Max(inputs) == Static {
		return streamFacts{}
	}
	if timed, times := g.timing(n); timed != nil {
		return streamFacts{Grows, times, timed, true}
	}
	if slices.Max(inputs) == Grows && keepsGrowing(n, inputs) {
		facts.growth, facts.times = Grows, g.timesOf(n)
	}
	return facts
}

// Redefines reports whether a clause names a new event time for rows that have already waited for the watermark.
func (g Growths) Redefines(clause *Watermark) bool {
	_, known := g.facts(clause.Input).times[clause.Column]
	return g.Waits(clause.Input) && !known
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
