package plan

import "github.com/millrace-data/millrace/internal/sql/types"

// ReadParquet reads particular Parquet files. It outputs Cols, then Path and RowIndex if set.
type ReadParquet struct {
	Files []ParquetFile
	// Stored gives, for each of the first columns, its name and type in the files. The type
	// differs from the column's only in the names of nested fields. A file that lacks the
	// column reads as NULL. The columns after those take each file's Constants.
	Stored types.Schema
	Cols   []*Column
	// Path is the STRING of the row's ParquetFile.Path; RowIndex, a BIGINT, its position there.
	Path, RowIndex *Column
}

// ParquetFile is one file of a ReadParquet.
type ParquetFile struct {
	Path string
	// Constants are values that hold for the whole file, such as those of partition columns.
	Constants []types.Value
}

// Columns implements Node.
func (n *ReadParquet) Columns() []*Column { return appendPresent(n.Cols, n.Path, n.RowIndex) }

func (n *ReadParquet) rebuild(rebuilder) Node { return n }
