package batch

import (
	"cmp"
	"context"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/internal/store/crash"
)

// fileSize is where a table's file ends and the next begins.
const fileSize = 256 << 20

// Layout says how rows are arranged in files. The zero Layout is the table's own.
type Layout struct {
	// FileSize replaces the usual size.
	FileSize int64
	// Ordered keeps the plan's order, in one file for each partition.
	Ordered bool
}

// Append adds rows to the table, and counts them as written. They have the columns that Table.Conform gives.
func (b *Batch) Append(ctx context.Context, rows plan.Node, layout Layout) error {
	files, err := b.Write(ctx, rows, layout)
	b.Counts.Rows.Written += RowsIn(files)
	return err
}

// Write is Append for rows that do not count as new, and returns the files that hold them.
func (b *Batch) Write(ctx context.Context, rows plan.Node, layout Layout) ([]delta.File, error) {
	rows, err := b.Resolve(ctx, rows)
	if err != nil {
		return nil, err
	}
	rows, advance, err := b.number(rows)
	if err != nil {
		return nil, err
	}
	files, err := b.write(ctx, rows, layout)
	advance(RowsIn(files))
	return files, err
}

// WriteAll is Write for resolved plans that have all the table's columns and must not share files.
// It runs a few at once, since one of a million rows cannot keep every processor busy.
func (d *Draft) WriteAll(ctx context.Context, parts []plan.Node) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 + runtime.GOMAXPROCS(0)/4)
	for _, rows := range parts {
		group.Go(func() error {
			_, err := d.write(ctx, rows, Layout{})
			return err
		})
	}
	return group.Wait()
}

// WriteChanges adds rows to the commit's change data feed: the table's columns, then _change_type.
// A commit that has any must have all of its changes there.
func (b *Batch) WriteChanges(ctx context.Context, rows plan.Node) error {
	if b.Table.Reset || !strings.EqualFold(b.metadata.Properties[delta.ChangeFeedProperty], "true") {
		return nil // The feed of a rebuild is its files: all old rows deleted, and all new ones inserted.
	}
	rows, err := b.Resolve(ctx, rows)
	if err != nil {
		return err
	}
	files, err := b.writeFiles(ctx, delta.ChangeFolder, rows, engine.Output{PartitionBy: b.metadata.PartitionColumns})
	b.change.ChangeFiles = append(b.change.ChangeFiles, files...)
	return err
}

// RowsIn returns the number of rows in files.
func RowsIn(files []delta.File) (rows int64) {
	for _, file := range files {
		rows += file.Rows
	}
	return rows
}

func (d *Draft) write(ctx context.Context, rows plan.Node, layout Layout) ([]delta.File, error) {
	output := engine.Output{PartitionBy: d.metadata.PartitionColumns, Ordered: layout.Ordered}
	if len(d.Table.Cluster) > 0 {
		rows, output.Ordered = sortedBy(rows, d.Table.Cluster), false
	}
	if !output.Ordered && len(output.PartitionBy) == 0 {
		output.FileSize = cmp.Or(layout.FileSize, fileSize)
	}
	written, err := d.writeFiles(ctx, ".", rows, output)
	d.writing.Lock()
	defer d.writing.Unlock()
	files := make([]delta.File, len(written))
	for i, file := range written {
		d.added[file.Path] = file
		files[i] = delta.File{Path: file.Path, Size: file.Size, Rows: file.Rows, Partition: file.Partition, DataChange: true}
	}
	d.files = append(slices.Clip(d.files), files...)
	return files, err
}

func sortedBy(rows plan.Node, names []string) plan.Node {
	return &plan.Sort{Input: rows, Keys: plan.Ascending(plan.Exprs(plan.Named(rows.Columns(), names...))...)}
}

// writeFiles has the engine write into a folder of the table, under names that tie the files to this attempt.
func (d *Draft) writeFiles(ctx context.Context, folder string, rows plan.Node, output engine.Output) ([]delta.NewFile, error) {
	output.Dir, output.Prefix = d.Base.Store.Location(folder), delta.FilePrefix(d.Base.Snapshot.NextVersion())
	written, err := d.env.Runner.Write(ctx, d.job(rows), output)
	if err != nil {
		return nil, err
	}
	crash.Point("after writing files")
	d.writing.Lock()
	defer d.writing.Unlock()
	var files []delta.NewFile
	for _, file := range written {
		file.Path = path.Join(folder, file.Path)
		if d.written = append(d.written, file.Path); file.Rows > 0 {
			files = append(files, newFile(file, output.PartitionBy))
		}
	}
	return files, nil
}

func newFile(written engine.File, partitionBy []string) delta.NewFile {
	file := delta.NewFile{
		Path: written.Path, Size: written.Size, Rows: written.Rows,
		Partition: map[string]types.Value{}, Stats: make(map[string]delta.ColumnStats, len(written.Stats)),
	}
	for i, name := range partitionBy {
		file.Partition[name] = written.Partition[i]
	}
	for name, stats := range written.Stats {
		file.Stats[name] = delta.ColumnStats{Min: stats.Min, Max: stats.Max, NullCount: stats.NullCount, Exact: true}
	}
	return file
}
