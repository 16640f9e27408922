package input

import (
	"context"
	"slices"

	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/pipelines"
)

// withData leaves out the files that only move rows.
func withData(files []delta.File) []delta.File {
	return slices.DeleteFunc(slices.Clone(files), func(f delta.File) bool { return !f.DataChange })
}

// changesAfter returns the later commits that are in the source's range.
func (t *Table) changesAfter(ctx context.Context, version int64) ([]delta.Change, error) {
	wanted, now := t.Source.Changes, t.Now.Snapshot
	changes, err := now.Changes(ctx, min(max(version, wanted.From-1), now.Version))
	changes = slices.DeleteFunc(changes, func(c delta.Change) bool { return c.Version > wanted.To })
	for _, change := range changes {
		if len(change.ChangeFiles) == 0 && slices.ContainsFunc(withData(change.Added), func(f delta.File) bool { return f.Deleted > 0 }) {
			return nil, diag.Errorf(diag.Span{}, diag.Unsupported, "version %d of `%s` deleted rows in place and did not record which", change.Version, t.Source.Label).
				WithHint("read the table in a materialized view, which follows such changes")
		}
	}
	return changes, err
}

// ReadChanges returns the change data feed of some commits: any of the table's columns and of those that table_changes adds.
// For a commit that recorded none, the rows of its removed files are deletes and those of its added files inserts.
func (t *Table) ReadChanges(ctx context.Context, changes []delta.Change, columns []*plan.Column) (plan.Node, error) {
	var parts []plan.Node
	for _, kind := range []struct {
		name  string
		files func(delta.Change) []delta.File
	}{
		{"", func(c delta.Change) []delta.File { return c.ChangeFiles }},
		{pipelines.Inserted, func(c delta.Change) []delta.File { return unrecorded(c, c.Added) }},
		{pipelines.Deleted, func(c delta.Change) []delta.File { return unrecorded(c, c.Removed) }},
	} {
		var files []delta.File
		var commits []delta.Change
		for _, change := range changes {
			for _, file := range kind.files(change) {
				files, commits = append(files, file), append(commits, change)
			}
		}
		if len(files) == 0 {
			continue
		}
		fresh := plan.Fresh(columns)
		read := t.Now.Read(files, slices.DeleteFunc(slices.Clone(fresh), func(c *plan.Column) bool { return ofCommit(c, kind.name, commits[0]) != nil }))
		for _, column := range plan.Without(fresh, read.Cols...) {
			read.Cols = append(read.Cols, column)
			for i := range read.Files {
				read.Files[i].Constants = append(read.Files[i].Constants, ofCommit(column, kind.name, commits[i]))
			}
		}
		rows, err := t.withoutDeleted(ctx, read, files)
		if err != nil {
			return nil, err
		}
		parts = append(parts, plan.Select(rows, fresh...))
	}
	return plan.UnionAll(columns, parts...), nil
}

func unrecorded(change delta.Change, files []delta.File) []delta.File {
	if len(change.ChangeFiles) > 0 {
		return nil
	}
	return withData(files)
}

// ofCommit returns the value that a column has throughout a commit's files of one kind, or nil if the files hold it.
func ofCommit(column *plan.Column, kind string, commit delta.Change) types.Value {
	switch {
	case column.Name == pipelines.VersionColumn:
		return commit.Version
	case column.Name == pipelines.TimeColumn:
		return commit.Time.UnixMicro()
	case column.Name == pipelines.ChangeTypeColumn && kind != "":
		return kind
	default:
		return nil
	}
}
