package pipelines

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-data/millrace/expectations"
	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/files"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/syntax"
	"github.com/millrace-data/millrace/internal/sql/types"
)

type tableFunction struct {
	resolve func(*resolver, bind.TableCall) (bind.Relation, error)
	// readsTable says that the first argument names a table, which the caller depends on.
	readsTable bool
}

var tableFunctions map[string]tableFunction

// The functions resolve names, and resolving looks them up, so Go cannot initialise the table directly.
func init() {
	tableFunctions = map[string]tableFunction{
		"read_files":           {resolve: (*resolver).readFiles},
		"cloud_files":          {resolve: (*resolver).cloudFiles},
		"read_kafka":           {resolve: (*resolver).readKafka},
		"read_pubsub":          {resolve: (*resolver).readPubSub},
		"event_log":            {resolve: (*resolver).eventLog},
		"quarantine":           {resolve: (*resolver).quarantine, readsTable: true},
		"table_changes":        {resolve: (*resolver).tableChanges, readsTable: true},
		lastVersionFunction:    {resolve: (*resolver).snapshotVersion},
		currentVersionFunction: {resolve: (*resolver).snapshotVersion},
	}
}

// Function implements bind.Resolver.
func (r *resolver) Function(call bind.TableCall) (bind.Relation, error) {
	if feed := r.standIn(call.Name); feed != nil {
		return r.feed(feed, bind.TableRef{Span: call.Span, Stream: call.Stream})
	}
	function, ok := tableFunctions[call.Name]
	if !ok {
		known := append(slices.Sorted(maps.Keys(tableFunctions)), "range", "explode")
		return bind.Relation{}, diag.Errorf(call.Span, "UNRESOLVABLE_TABLE_VALUED_FUNCTION", "there is no table function `%s`", call.Name).
			WithHint("the table functions are %s", strings.Join(known, ", ")).Suggest(call.Name, known)
	}
	if err := r.Confine.admitFunction(call); err != nil {
		return bind.Relation{}, err
	}
	relation, err := function.resolve(r, call)
	return relation, placed(call.Span, err)
}

func usage(call bind.TableCall, arguments string) error {
	return diag.Errorf(call.Span, function.WrongArgumentCount, "`%s` cannot take these arguments", call.Name).WithHint("write %s(%s)", call.Name, arguments)
}

// arguments splits a call's arguments into those given by position and the named options.
func (r *resolver) arguments(call bind.TableCall) (positional []ast.Expr, options []ast.Property, err error) {
	var faults diag.List
	for _, arg := range call.Args {
		if named, ok := arg.(*ast.NamedArg); ok {
			value, err := r.text(call, named.Value)
			faults.Add(named.Span, err)
			options = append(options, ast.Property{Origin: named.Origin, Key: named.Name.Text, Value: value})
		} else {
			positional = append(positional, arg)
		}
	}
	return positional, options, faults.Err()
}

func (r *resolver) text(call bind.TableCall, arg ast.Expr) (string, error) {
	literal, err := call.Constant(arg)
	if err != nil {
		return "", err
	}
	if literal.Value == nil || literal.T.IsNested() {
		return "", diag.Errorf(arg.Pos(), files.InvalidOption, "expected a string, a number or a boolean here")
	}
	return convert.Text(literal.Value, literal.T, r.session.Zone), nil
}

func (r *resolver) readFiles(call bind.TableCall) (bind.Relation, error) {
	positional, options, err := r.arguments(call)
	if err != nil {
		return bind.Relation{}, err
	}
	var path string
	named := slices.IndexFunc(options, func(p ast.Property) bool { return strings.EqualFold(p.Key, "path") })
	switch {
	case len(positional) == 0 && named >= 0:
		path = options[named].Value
		options = slices.Delete(options, named, named+1)
	case len(positional) == 1:
		if path, err = r.text(call, positional[0]); err != nil {
			return bind.Relation{}, err
		}
	default:
		return bind.Relation{}, usage(call, "path, option => value, …")
	}
	return r.path(path, bind.TableRef{Span: call.Span, Stream: call.Stream, Options: options}, false)
}

func (r *resolver) cloudFiles(call bind.TableCall) (bind.Relation, error) {
	positional, options, err := r.arguments(call)
	if err != nil {
		return bind.Relation{}, err
	}
	if len(positional) < 1 || len(positional) > 3 {
		return bind.Relation{}, usage(call, "path, format, map(option, value, …)")
	}
	var faults diag.List
	path, err := r.text(call, positional[0])
	faults.Add(call.Span, err)
	if len(positional) > 1 {
		format, err := r.text(call, positional[1])
		faults.Add(call.Span, err)
		options = append(options, ast.Property{Origin: ast.At(positional[1].Pos()), Key: "format", Value: format})
	}
	if len(positional) > 2 {
		mapped, err := r.optionMap(call, positional[2])
		faults.Add(call.Span, err)
		options = append(options, mapped...)
	}
	if len(faults) > 0 {
		return bind.Relation{}, faults
	}
	return r.path(path, bind.TableRef{Span: call.Span, Stream: true, Options: options}, true)
}

// optionMap reads map(option, value, …) argument by argument, so that a fault points at its option.
func (r *resolver) optionMap(call bind.TableCall, arg ast.Expr) ([]ast.Property, error) {
	pairs, ok := arg.(*ast.Call)
	if !ok || !strings.EqualFold(pairs.Name.String(), "map") || len(pairs.Args)%2 != 0 {
		return nil, diag.Errorf(arg.Pos(), files.InvalidOption, "options are written map('name', 'value', …)")
	}
	var faults diag.List
	var options []ast.Property
	for pair := range slices.Chunk(pairs.Args, 2) {
		key, err := r.text(call, pair[0])
		faults.Add(pair[0].Pos(), err)
		value, err := r.text(call, pair[1])
		faults.Add(pair[1].Pos(), err)
		options = append(options, ast.Property{Origin: ast.At(pair[0].Pos()), Key: key, Value: value})
	}
	return options, faults.Err()
}

// tableArgument reads a table's name, written bare or as a string.
func tableArgument(arg ast.Expr) ([]string, bool) {
	if literal, ok := arg.(*ast.Literal); ok && literal.Type.Kind == types.KindString {
		name, err := syntax.ParseName(literal.Value.(string))
		return name.Parts(), err == nil
	}
	return bind.TableName(arg)
}

// namedTable returns what a call's first argument names: as it is stored and, if this update runs it, as it is bound.
func (r *resolver) namedTable(call bind.TableCall) (*catalog.Table, *Table, error) {
	span := call.Args[0].Pos()
	parts, ok := tableArgument(call.Args[0])
	if !ok {
		return nil, nil, diag.Errorf(span, UnknownTable, "`%s` needs the name of a table", call.Name)
	}
	name, err := qualify(parts, r.session)
	if err != nil {
		return nil, nil, err
	}
	dataset := r.find(parts, r.session)
	bound := r.tables[dataset]
	switch {
	case dataset == nil:
	case !dataset.IsTable():
		return nil, nil, diag.Errorf(span, UnknownTable, "`%s` needs a table, and `%s` is a view", call.Name, r.Short(dataset.Name)).
			WithHint("name a table that reads the view")
	case dataset.broken || bound == nil || bound.Selected && !bound.Runnable():
		return nil, nil, errReported
	default:
		name = dataset.Name
	}
	if bound != nil && !bound.Selected {
		bound = nil
	}
	stored, err := r.readable(name)
	if err == nil && bound == nil && !stored.Exists() {
		err = r.unknown(parts, span)
	}
	return stored, bound, err
}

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

func (r *resolver) eventLog(call bind.TableCall) (bind.Relation, error) {
	pipeline := r.Settings.Name
	if len(call.Args) > 1 {
		return bind.Relation{}, usage(call, "[TABLE(table) | 'pipeline']")
	}
	for _, arg := range call.Args {
		var err error
		if parts, isTable := bind.TableName(arg); !isTable {
			pipeline, err = r.knownPipeline(call, arg)
		} else if r.find(parts, r.session) == nil {
			var stored *catalog.Table
			if stored, _, err = r.namedTable(call); err == nil {
				pipeline = stored.Record.Pipeline
			}
		}
		if err != nil {
			return bind.Relation{}, err
		}
	}
	return r.history(pipeline, event.LogView, call.Stream, call.Span)
}

func (r *resolver) knownPipeline(call bind.TableCall, arg ast.Expr) (string, error) {
	name, err := r.text(call, arg)
	if err != nil || name == r.Settings.Name {
		return name, err
	}
	records, err := r.Catalog.Pipelines(r.ctx)
	if err != nil || slices.ContainsFunc(records, func(p *catalog.Pipeline) bool { return p.Name == name }) {
		return name, failed(err)
	}
	return "", diag.Errorf(arg.Pos(), UnknownTable, "no pipeline `%s` has run in this storage", name).WithHint("event_log() is this pipeline's")
}

// systemView recognises system.flow_runs and system.expectations.
func systemView(parts []string) (*event.View, bool) {
	if len(parts) == 2 && strings.EqualFold(parts[0], "system") {
		for _, view := range []*event.View{event.FlowRunsView, event.ExpectationsView} {
			if strings.EqualFold(parts[1], view.Name) {
				return view, true
			}
		}
	}
	return nil, false
}

func (r *resolver) history(pipeline string, view *event.View, stream bool, span diag.Span) (bind.Relation, error) {
	if stream {
		return bind.Relation{}, diag.Errorf(span, diag.Unsupported, "history cannot be read as a stream").WithHint("read it in a materialized view")
	}
	return bind.Relation{Node: scan(&HistorySource{pipeline, view}, view.Schema, false, span), Qualifier: []string{"system", view.Name}}, nil
}
