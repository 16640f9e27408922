package plan

import "github.com/millrace-data/millrace/internal/sql/types"

// ReadText reads particular CSV or JSON Lines files, which share one layout.
//
// Its maker has checked every byte, so an engine has nothing to detect, skip or forgive. The text
// is UTF-8. Each CSV row has one cell for each stored column, and each JSON line is one object,
// whose other keys are to be ignored. Values fit their types exactly, in the plainest spelling:
// true, -12, 1.5, 1e3, 2024-03-25, 2024-03-25 10:30:00.5 (or with T, and Z, +00 or +00:00).
// Times are in UTC.
type ReadText struct {
	Files []TextFile
	// CSV is nil for JSON Lines.
	CSV *CSV
	// Compression is "none", "gzip" or "zstd", whatever the files' names say.
	Compression string
	// Stored describes the first columns: the cells of a CSV row by position, or the keys of
	// a JSON object by exact name. The columns after those take each file's Constants.
	Stored types.Schema
	Cols   []*Column
}

// TextFile is one file of a ReadText.
type TextFile = ParquetFile

// CSV is the layout of a delimited file. Empty lines hold no row.
type CSV struct {
	// Quote is empty if there is none. Inside quotes it is doubled.
	Separator, Quote string
	// Newline is "\n" or "\r\n".
	Newline string
	// SkipLines come before the header or, if there is none, the first row.
	SkipLines int
	Header    bool
	// Null is a cell that means NULL, as an empty one always does, quoted or not.
	Null string
	// MultiLine is set if the start of a row can be found only by reading from the top.
	MultiLine bool
}

// Columns implements Node.
func (n *ReadText) Columns() []*Column { return n.Cols }

func (n *ReadText) rebuild(rebuilder) Node { return n }
