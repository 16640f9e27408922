package runtime

// A stream's progress is stored under names: its table's, its flow's and its sources'. An edit
// that changes one would quietly start the stream again, doubling or losing rows. These
// checks find such edits, and a full refresh that could not bring rows back, before any flow runs.

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/pipelines"
	"github.com/millrace-data/millrace/runtime/cdc"
	"github.com/millrace-data/millrace/runtime/input"
)

// Codes of updates that are refused.
const (
	looksRenamed   diag.Code = "POSSIBLE_RENAME"
	sourceReplaced diag.Code = "STREAM_SOURCE_REPLACED"
	dataLoss       diag.Code = "FULL_REFRESH_LOSES_DATA"
)

type continuity struct {
	graph   *pipelines.Graph
	tables  *catalog.Catalog
	request Request
	// departed is findDeparted, which only a new table needs.
	departed func() ([]*catalog.Table, error)
}

func checkContinuity(ctx context.Context, graph *pipelines.Graph, tables *catalog.Catalog, request Request) (map[*pipelines.Flow]error, error) {
	c := &continuity{graph: graph, tables: tables, request: request}
	c.departed = sync.OnceValues(func() ([]*catalog.Table, error) { return c.findDeparted(ctx) })
	fresh, err := c.startingOver()
	// Development mode's tables are only a copy, and it has rebuilt those that were edited.
	if err != nil || graph.Settings.Development {
		return nil, Invalid(err)
	}
	objections := map[*pipelines.Flow]error{}
	for _, table := range graph.Tables {
		if !table.Runnable() || table.Kind != ast.StreamingTable {
			continue
		}
		stored, err := tables.Table(ctx, table.Name)
		if err != nil {
			return nil, err
		}
		for i, flow := range table.Bound {
			switch progress := stored.Flows[flow.Name]; {
			case table.Reset && stored.Exists():
				if i == 0 && !request.AllowDataLoss {
					objections[flow.Flow] = c.checkRebuildable(ctx, table, stored)
				}
			case fresh[flow.Flow]:
			case progress == nil:
				objections[flow.Flow] = cmp.Or(c.checkNotRenamed(ctx, flow, stored), c.checkNotTakenOver(flow, stored))
			case !flow.Once:
				objections[flow.Flow] = cmp.Or(c.checkSameSources(ctx, flow, progress), c.checkNotTakenOver(flow, stored), cdc.CheckEdit(flow, stored))
			}
		}
	}
	maps.DeleteFunc(objections, func(_ *pipelines.Flow, objection error) bool { return objection == nil })
	return objections, nil
}

// findDeparted returns the pipeline's streaming tables that the source no longer declares, however long ago they left it.
func (c *continuity) findDeparted(ctx context.Context) (departed []*catalog.Table, _ error) {
	declared := map[catalog.Name]bool{}
	for _, table := range c.graph.Tables {
		declared[table.Name] = true
	}
	config := c.graph.Settings
	names, err := c.tables.Names(ctx)
	for _, name := range names {
		if declared[name] {
			continue
		}
		table, err := c.tables.Table(ctx, name)
		if err != nil || table.Record.Kind != catalog.StreamingTable || table.Record.Pipeline != config.Name {
			continue
		}
		// One file says nothing about the tables of the others.
		if config.OnlySource == "" || slices.ContainsFunc(c.graph.Datasets, func(d *pipelines.Dataset) bool { return d.File() == table.Record.File }) {
			departed = append(departed, table)
		}
	}
	return departed, err
}

func (c *continuity) startingOver() (map[*pipelines.Flow]bool, error) {
	fresh := map[*pipelines.Flow]bool{}
	for _, text := range c.request.StartOver {
		dataset, err := c.graph.Named(text)
		for _, table := range c.graph.Tables {
			for _, flow := range table.Flows {
				if table.Dataset == dataset || strings.EqualFold(flow.Name, text) {
					fresh[flow], err = true, nil
				}
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

func (c *continuity) checkNotRenamed(ctx context.Context, flow *pipelines.BoundFlow, stored *catalog.Table) error {
	object := func(kind, old, name string) error {
		return diag.Errorf(flow.Span(), looksRenamed, "the %s `%s` is gone, and the new `%s` would read the same source from its beginning", kind, old, name).
			WithHint("if it was renamed, `millrace rename %s %s` keeps its rows and progress; if not, run again with --start-over %[2]s", old, name)
	}
	for _, old := range slices.Sorted(maps.Keys(stored.Flows)) {
		declared := slices.ContainsFunc(flow.Table.Flows, func(f *pipelines.Flow) bool { return f.Name == old })
		if !declared && c.readsTheSame(ctx, flow, stored.Flows[old]) {
			return object("flow", old, flow.Name)
		}
	}
	if stored.Exists() {
		return nil
	}
	departed, err := c.departed()
	// Of a table and its successors, the last to be written is the one that was renamed.
	for _, old := range slices.SortedFunc(slices.Values(departed), func(a, b *catalog.Table) int { return cmp.Compare(lastUpdate(b), lastUpdate(a)) }) {
		for _, progress := range old.Flows {
			if c.readsTheSame(ctx, flow, progress) {
				return object("streaming table", c.graph.Short(old.Name), c.graph.Short(flow.Table.Name))
			}
		}
	}
	return err
}

func lastUpdate(table *catalog.Table) (number int64) {
	for _, progress := range table.Flows {
		number = max(number, progress.Last.Update)
	}
	return number
}

func (c *continuity) readsTheSame(ctx context.Context, flow *pipelines.BoundFlow, old *catalog.Progress) bool {
	return slices.ContainsFunc(flow.Consumes(), func(key string) bool { return overlaps(key, old.Streams) }) ||
		slices.ContainsFunc(plan.Scans(flow.Plan), func(scan *plan.Scan) bool { return scan.Stream && c.hasPosition(ctx, old, scan.Source) })
}

// overlaps compares the paths of files loosely, since `in` and `in/*.csv` hold the same ones.
func overlaps(key string, others []string) bool {
	return slices.ContainsFunc(others, func(other string) bool {
		return key == other || pipelines.IsFileKey(key) && (strings.HasPrefix(key, other+"/") || strings.HasPrefix(other, key+"/"))
	})
}

// checkNotTakenOver refuses a flow that gains a source which another flow of its table has read and given up, as when
// flows are merged or a union is split. Change events are exempt, since applying one again changes nothing.
func (c *continuity) checkNotTakenOver(flow *pipelines.BoundFlow, stored *catalog.Table) error {
	own := stored.Flows[flow.Name]
	for _, key := range flow.Consumes() {
		if flow.Changes != nil || own != nil && overlaps(key, own.Streams) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(stored.Flows)) {
			goesOn := func(f *pipelines.BoundFlow) bool { return f.Name == name && (f.Once || overlaps(key, f.Consumes())) }
			if overlaps(key, stored.Flows[name].Streams) && !slices.ContainsFunc(flow.Table.Bound, goesOn) {
				table := c.graph.Short(flow.Table.Name)
				return diag.Errorf(flow.Span(), sourceReplaced, "the flow `%s` has read %s into `%s`, and `%s` would add those rows again", name, key, table, flow.Name).
					WithHint("rebuild the table with `millrace run --select %s+ --full-refresh`, or keep its rows and go on with --start-over %s", table, flow.Name)
			}
		}
	}
	return nil
}

// checkSameSources refuses a flow that has swapped one source for another, which may well hold
// the same rows. One path may replace another, because the ledger knows files that have moved.
func (c *continuity) checkSameSources(ctx context.Context, flow *pipelines.BoundFlow, progress *catalog.Progress) error {
	now := flow.Consumes()
	gone := slices.DeleteFunc(slices.Clone(progress.Streams), func(key string) bool { return slices.Contains(now, key) })
	for _, scan := range plan.Scans(flow.Plan) {
		key := scan.Source.(pipelines.Source).Key()
		if !scan.Stream || slices.Contains(progress.Streams, key) || c.hasPosition(ctx, progress, scan.Source) {
			continue
		}
		for _, old := range gone {
			if !pipelines.IsFileKey(old) || !pipelines.IsFileKey(key) {
				name := c.graph.Short(flow.Table.Name)
				return diag.Errorf(scan.Span, sourceReplaced, "`%s` has read %s so far, and would now add all of %s to those rows", name, old, key).
					WithHint("rebuild it with `millrace run --select %s+ --full-refresh`, or keep its rows and go on with --start-over %[1]s", name)
			}
		}
	}
	return nil
}

func (c *continuity) hasPosition(ctx context.Context, progress *catalog.Progress, read plan.Source) bool {
	source, ok := read.(*pipelines.TableSource)
	if !ok {
		return false
	}
	table, err := source.Open(ctx, c.tables)
	return err == nil && source.KeyIn(progress, table) != ""
}

// checkRebuildable refuses to reset a table that holds rows which its flows could not read again.
func (c *continuity) checkRebuildable(ctx context.Context, table *pipelines.Table, stored *catalog.Table) error {
	if len(stored.Snapshot.Files) == 0 {
		return nil
	}
	lost, err := lostFiles(ctx, table, stored)
	if err != nil {
		return err
	}
	fault := diag.Errorf(table.Span(), dataLoss, "a full refresh of `%s` would lose rows", c.graph.Short(table.Name)).
		WithHint("bring back what is missing, leave the table out with --select, or accept the loss with --allow-data-loss")
	if len(lost) > 0 {
		fault.WithNote("%s that it has read can no longer be, such as %s", diag.Plural(len(lost), "file"), slices.Min(lost))
	}
	for _, name := range slices.Sorted(maps.Keys(stored.Flows)) {
		if !slices.ContainsFunc(table.Bound, func(f *pipelines.BoundFlow) bool { return f.Name == name || c.readsTheSame(ctx, f, stored.Flows[name]) }) {
			fault.WithNote("the flow `%s` wrote to it, and is no longer declared", name)
		}
		if err := c.noteLostMessages(ctx, fault, table, stored.Flows[name]); err != nil {
			return err
		}
	}
	for _, flow := range table.Bound {
		if snapshots := flow.Snapshots(); snapshots != nil && snapshots.Next == nil && flow.Changes.History {
			fault.WithNote("its history comes from earlier snapshots, and only the present one can be read")
		}
	}
	if len(fault.Notes) == 0 {
		return nil
	}
	return fault
}

// lostFiles returns the files in any of a table's ledgers that none of its flows would read, under their old names or where they have moved.
func lostFiles(ctx context.Context, table *pipelines.Table, stored *catalog.Table) (lost []string, err error) {
	var sources []*pipelines.FileSource
	for _, flow := range table.Bound {
		for _, scan := range plan.Scans(flow.Plan) {
			if source, ok := scan.Source.(*pipelines.FileSource); ok && !source.SkipsExisting() {
				sources = append(sources, source)
			}
		}
	}
	seen := catalog.Ledger{}
	for flow := range stored.Flows {
		ledger, err := stored.Ledger(ctx, flow)
		if err != nil {
			return nil, err
		}
		maps.Copy(seen, ledger)
	}
	return input.Lost(ctx, seen, sources)
}
