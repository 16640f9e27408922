package pipelines

import (
	"github.com/millrace-data/millrace/expectations"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func (r *resolver) quarantine(call bind.TableCall) (bind.Relation, error) {
	if len(call.Args) != 1 {
		return bind.Relation{}, usage(call, "table")
	}
	if call.Stream {
		return bind.Relation{}, diag.Errorf(call.Span, diag.Unsupported, "a quarantine cannot be read as a stream").WithHint("read it in a materialized view")
	}
	stored, bound, err := r.namedTable(call)
	if err != nil {
		return bind.Relation{}, err
	}
	var schemas []types.Schema
	if bound != nil {
		for _, flow := range bound.Bound {
			schemas = append(schemas, flow.quarantined()...)
		}
	}
	if bound == nil || bound.Kind == ast.StreamingTable && !bound.Reset {
		for _, state := range stored.Quarantines() {
			schemas = append(schemas, state.Schema)
		}
	}
	if len(schemas) == 0 {
		schemas = append(schemas, stored.Snapshot.Schema)
	}
	return bind.Relation{Node: scan(&QuarantineSource{stored.Name}, expectations.QuarantineSchema(schemas), false, call.Span)}, nil
}

// quarantined returns the columns of the rows that the flow may drop: its own, then those of its views.
func (f *BoundFlow) quarantined() []types.Schema {
	schemas := []types.Schema{plan.SchemaOf(f.Plan.Columns())}
	for node := range plan.Nodes(f.Plan) {
		if guard, ok := node.(*plan.Guard); ok && expectations.Guarding(guard).Drops() {
			schemas = append(schemas, plan.SchemaOf(guard.Columns()))
		}
	}
	for _, clause := range (plan.Growths{}).Watermarks(f.Plan) {
		schemas = append(schemas, plan.SchemaOf(clause.Shown()))
	}
	return schemas
}
