package catalog

// A log that has lost its newest commits is still a valid log, of an earlier table. So a pipeline's record
// keeps the version that each of its tables had reached. It is saved after those commits, and is a lower bound.

import (
	"context"
	"path"
	"slices"
	"sync"

	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/store"
)

// heads is what a catalog and its forks know of how far tables have come.
type heads struct {
	// recorded has each pipeline's func() map[string]Position, as first read.
	recorded sync.Map
	// seen has the Position of each of this pipeline's tables that was read or written. It is zero for one that is not there.
	seen sync.Map
}

func (h *heads) see(table *Table) {
	if table.Exists() {
		h.seen.Store(table.Name.String(), table.Position())
	} else {
		h.seen.Store(table.Name.String(), Position{})
	}
}

// addTo brings a record up to date.
func (h *heads) addTo(record *Pipeline) {
	if record.Heads == nil {
		record.Heads = map[string]Position{}
	}
	for name, position := range h.seen.Range {
		if record.Heads[name.(string)] = position.(Position); position == (Position{}) {
			delete(record.Heads, name.(string))
		}
	}
}

// readHeads returns none from a damaged record, which is for updates to report.
func (c *Catalog) readHeads(ctx context.Context, pipeline string) map[string]Position {
	if record, _ := c.readPipeline(ctx, pipelineFolder(pipeline)); record != nil {
		return record.Heads
	}
	return nil
}

// loadWhole reads a table, and fails if it has lost commits.
func (c *Catalog) loadWhole(ctx context.Context, name Name) (*Table, error) {
	table, err := loadTable(ctx, name, c.storeOf(name))
	if err != nil {
		return nil, err
	}
	owner := c.pipeline
	if table.Exists() {
		owner = table.Record.Pipeline
	}
	if owner == "" {
		return table, nil
	}
	recorded, _ := c.heads.recorded.LoadOrStore(owner, sync.OnceValue(func() map[string]Position { return c.readHeads(ctx, owner) }))
	if table.isBehind(ctx, recorded.(func() map[string]Position)()[name.String()]) {
		// An update or a drop may have come between the two reads. In this order none can mislead.
		head := c.readHeads(ctx, owner)[name.String()]
		if table, err = loadTable(ctx, name, table.Store); err != nil {
			return nil, err
		}
		if table.isBehind(ctx, head) {
			return nil, diag.Errorf(diag.Span{}, Damaged, "%s is missing, though the table had reached version %d",
				table.Store.Location(delta.CommitName(table.Snapshot.NextVersion())), head.Version).
				WithHint("restore the table's folder from a backup, or delete it and build the table again").
				WithNote("to go on from the earlier version, delete %s and fully refresh the tables that read this one", c.root.Location(path.Join(pipelineFolder(owner), recordFile)))
		}
	}
	if owner == c.pipeline {
		c.heads.see(table)
	}
	return table, nil
}

// isBehind does not count a table whose whole folder was deleted, which is how a user starts one again.
func (t *Table) isBehind(ctx context.Context, head Position) bool {
	if t.Exists() || head.Table == "" {
		return t.Exists() && t.Snapshot.ID == head.Table && t.Snapshot.Version < head.Version
	}
	left, _ := t.Store.List(ctx, ".") // It has just been listed without fault.
	return slices.ContainsFunc(left, func(o store.Object) bool { return o.Folder || delta.IsOurs(o.Name) })
}

// forgetHead comes before a table is dropped, so that a drop that is killed halfway does not look like damage.
func (c *Catalog) forgetHead(ctx context.Context, name Name) error {
	owner, _, err := c.Owner(ctx, name)
	if err != nil {
		owner = c.pipeline
	}
	c.heads.seen.Store(name.String(), Position{})
	record, err := c.readPipeline(ctx, pipelineFolder(owner))
	if err != nil || record == nil || record.Heads[name.String()].Table == "" {
		return err
	}
	delete(record.Heads, name.String())
	return c.writeRecord(ctx, path.Join(pipelineFolder(owner), recordFile), record)
}
