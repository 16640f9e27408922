package batch

// A place tells one stored row from all others, its duplicates too. It is one BIGINT:
// the position of the row's file in a list, and the row's position in that file.

import (
	"context"

	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const rowsPerFile = 1 << 36

// Locate is Read with one more column at the end: each row's place among these files.
func (d *Draft) Locate(files []delta.File, columns []*plan.Column) plan.Node {
	return d.locate(files, files, columns)
}

func (d *Draft) locate(listed, files []delta.File, columns []*plan.Column) plan.Node {
	starts := make(map[string]int64, len(listed))
	for i, file := range listed {
		starts[file.Path] = int64(i) * rowsPerFile
	}
	read, start := d.Base.Read(files, columns), plan.NewColumn("start", types.BigInt)
	read.Cols, read.RowIndex = append(read.Cols, start), plan.NewColumn("row", types.BigInt)
	for i, file := range files {
		read.Files[i].Constants = append(read.Files[i].Constants, starts[file.Path])
	}
	return &plan.Project{Input: read, Items: append(plan.Keep(columns...), plan.As(library.Must("+", start, read.RowIndex), "millrace:place"))}
}

// FilesAt returns those of the listed files that hold any of places, a plan of one column.
func (b *Batch) FilesAt(ctx context.Context, listed []delta.File, places plan.Node) ([]delta.File, error) {
	position := plan.As(library.Must("div", places.Columns()[0], plan.BigInt(rowsPerFile)), "file")
	rows, err := b.Rows(ctx, &plan.Sort{Input: &plan.Aggregate{Input: places, Keys: []plan.Item{position}}, Keys: plan.Ascending(position.Column)})
	files := make([]delta.File, len(rows))
	for i, row := range rows {
		files[i] = listed[row[0].(int64)]
	}
	return files, err
}

// ReadExcept returns the rows of some of the listed files that are at none of places, as new columns of the table.
func (d *Draft) ReadExcept(listed, files []delta.File, places plan.Node) plan.Node {
	columns := d.Columns()
	rows, places := d.locate(listed, files, columns), plan.Alias(places)
	at := library.Must("=", rows.Columns()[len(columns)], places.Columns()[0])
	return plan.Select(&plan.Join{Kind: plan.AntiJoin, Left: rows, Right: places, On: at}, columns...)
}
