package service

import (
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/catalog/entries"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/timewindow"
	"github.com/millrace-data/millrace/pipelines"
)

// checkWindows refuses a query of topics that Dataflow would run window by window, though its text does not say so.
func checkWindows(root plan.Node) error {
	growths, bounded := plan.Growths{}, map[*plan.Join]bool{}
	for node := range plan.Nodes(root) {
		if timed := growths.Timed(node); timed != nil {
			bounded[timed.Join] = true
		}
	}
	for node := range plan.Nodes(root) {
		switch n := node.(type) {
		case *plan.Join:
			if growths.Of(n.Left) != plan.Static && growths.Of(n.Right) != plan.Static && !bounded[n] && windowsTopic(n) {
				return diag.Errorf(n.Span, InvalidJob, "this joins two streams, and does not say that their windows are the same").
					WithHint("give both sides one window, and add a.window_start = b.window_start")
			}
		case *plan.Aggregate:
			if growths.Of(n) == plan.Revises && windowsTopic(n) {
				return diag.Errorf(n.Span, InvalidJob, "these groups would never be complete").
					WithHint("put the window over %s, and group by its window_start or window_end", pipelines.EventTimestamp)
			}
		}
	}
	return nil
}

// windowsTopic reports whether a plan has both a topic and a window.
func windowsTopic(root plan.Node) bool {
	var topic, window bool
	for node := range plan.Nodes(root) {
		_, isTopic := node.(*plan.Watermark)
		topic, window = topic || isTopic, window || strings.HasSuffix(stepOf(node), " window")
	}
	return topic && window
}

// trace lists a plan's sources, and the steps that a person would draw, each after its inputs.
func (p *plannedJob) trace(node plan.Node, seen map[plan.Node]bool) {
	if seen[node] {
		return
	}
	seen[node] = true
	for _, input := range slices.Concat(plan.Inputs(node), plan.SubqueryPlans(plan.NodeExprs(node)...)) {
		p.trace(input, seen)
	}
	if scan, ok := node.(*plan.Scan); ok {
		if name := entries.Canonical(scan.Span.Text()); !slices.Contains(p.Sources, name) {
			p.Sources = append(p.Sources, name)
		}
	}
	if step := stepOf(node); step != "" {
		p.Steps = append(p.Steps, step)
	}
}

var windowSteps = map[string]string{timewindow.TumbleCall: "tumbling window", timewindow.HopCall: "hopping window", timewindow.SessionCall: "session window"}

func stepOf(node plan.Node) string {
	for _, e := range plan.NodeExprs(node) {
		if call, ok := e.(*plan.Call); ok && windowSteps[call.Name] != "" {
			return windowSteps[call.Name]
		}
	}
	switch node.(type) {
	case *plan.Join:
		return "join"
	case *plan.Aggregate:
		return "aggregate"
	case *plan.Distinct:
		return "distinct"
	case *plan.Generate:
		return "unnest"
	case *plan.SetOp:
		return "combine"
	default:
		return ""
	}
}
