package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/internal/connector/files/csv"
	"github.com/millrace-data/millrace/internal/connector/files/record"
	"github.com/millrace-data/millrace/internal/connector/files/scalar"
	"github.com/millrace-data/millrace/internal/connector/files/text"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// table is a CSV file that is open at its first row of data.
type table struct {
	*input
	window *text.Window
	reader *csv.Reader
	layout csv.Layout
	header bool
	// names has one for each cell of a row. Those from named on had none in the header, and follow all that had.
	names []string
	named int
}

// withTable lends the file as a table, unless it has no rows at all.
func (in *input) withTable(use func(*table) error) error {
	return in.withText(func(window *text.Window) error {
		t := &table{input: in, window: window, reader: csv.NewReader(window, in.options.clues.Dialect)}
		if err := t.open(); err != nil || t.layout.First == nil {
			return err
		}
		return use(t)
	})
}

func (t *table) open() error {
	if err := t.reader.SkipLines(t.options.skipRows); err != nil {
		return err
	}
	clues, expected := t.options.clues, t.positional()
	clues.Width, clues.Known = len(expected), t.expects
	for {
		// The sample must hold rows enough to judge by, however long they are.
		sample := t.window.Rest()
		if t.window.Done || len(sample) >= csv.SampleBytes {
			t.layout = csv.Sniff(sample, t.window.Done, clues)
			if t.window.Done || t.layout.Rows > 2 || t.layout.Rows > 0 && len(sample) > text.LongestRecord/4 {
				break
			}
		}
		if err := t.window.More(); err != nil {
			return err
		}
	}
	if t.layout.First == nil {
		return nil
	} else if len(t.layout.First) > record.MaxFields {
		return record.ErrTooWide
	} else if err := t.nameColumns(expected); err != nil {
		return err
	}
	if title := t.layout.Title; len(title) > 0 {
		t.note("skipped %s above the header as a title: %q", diag.Plural(len(title), "line"), shorten(strings.Join(title, " / ")))
	}
	if t.header && !t.options.trimLeft && t.named > 1 &&
		!slices.ContainsFunc(t.layout.First[1:t.named], func(name string) bool { return !strings.HasPrefix(name, " ") }) {
		t.note("a space follows each separator, and stays in text; ignoreLeadingWhiteSpace => true removes it")
	}
	t.reader.Use(t.layout.Dialect)
	err := t.reader.SkipLines(t.layout.Skip)
	if err == nil && t.header {
		_, err = t.reader.Next()
	}
	return err
}

func (t *table) expects(name string) bool {
	return t.target.Find(name) >= 0 || t.options.hintFor(name) != nil
}

// positional returns the columns that a row's cells fill when there are no names to go by.
func (t *table) positional() (columns []*record.Target) {
	defaults := t.defaults()
	for i, field := range t.target.Fields {
		if field.Name != t.options.rescue && field.Name != t.options.corrupt && (defaults == nil || defaults[i] == nil) &&
			!slices.Contains(t.options.partitions, field.Name) {
			columns = append(columns, field)
		}
	}
	return columns
}

func (t *table) nameColumns(expected []*record.Target) error {
	first, declared := t.layout.First, t.options.declared != nil
	t.header = t.options.clues.Header
	if t.header && !t.options.headerStated && !slices.ContainsFunc(first, t.expects) && slices.ContainsFunc(first, looksTyped) {
		switch {
		case declared && t.isData(first, expected):
			t.header = false
			t.note("read the first row as data, since it fits the schema and names none of its columns")
		case len(expected) > 0 && !declared && t.layout.ReadsAsData():
			return diag.Errorf(t.spec.Span, Malformed, "%s seems to have no header: its first row is %q", t.name(), shorten(strings.Join(first, t.layout.Separator))).
				WithHint("add a header to the file, or state header => true if this is one")
		case t.layout.ReadsAsData():
			t.note("took the first row as the header, though it looks like data; header => false reads it as a row")
		}
	}
	switch {
	case !t.header && !declared:
		t.names = headerNames(make([]string, t.layout.Width))
		t.named = len(t.names)
	case !t.header:
		if len(first) > 1 && !slices.ContainsFunc(first, func(cell string) bool { return !t.expects(cell) }) {
			t.note("read the first row as data, though it names the columns, because these files are said to have no header")
		}
		t.takeNames(expected)
	default:
		t.names, t.named = headerNames(first), len(first)
		for t.named > 0 && strings.TrimSpace(first[t.named-1]) == "" {
			t.named--
		}
		if declared {
			return t.matchSchema(expected)
		}
	}
	return nil
}

func looksTyped(cell string) bool { return scalar.LooksTyped([]byte(cell)) }

func (t *table) isData(row []string, expected []*record.Target) bool {
	for i, cell := range row[:min(len(row), len(expected))] {
		if _, outcome := t.options.spelling.Parse([]byte(cell), expected[i].Type); outcome == scalar.Fits && looksTyped(cell) {
			return true
		}
	}
	return false
}

func (t *table) takeNames(columns []*record.Target) {
	t.names, t.named = nil, len(columns)
	for _, column := range columns {
		t.names = append(t.names, column.Name)
	}
}

// matchSchema goes by position, as Spark does, where the header differs from a stated schema only by renaming.
func (t *table) matchSchema(expected []*record.Target) error {
	var strange, absent []string
	inPlace := t.named == len(expected)
	for i, name := range t.names[:t.named] {
		if at := t.target.Find(name); at < 0 {
			strange = append(strange, name)
		} else {
			inPlace = inPlace && t.target.Fields[at] == expected[i]
		}
	}
	for _, column := range expected {
		if !slices.ContainsFunc(t.names, func(name string) bool { return record.Fold(name) == record.Fold(column.Name) }) {
			absent = append(absent, column.Name)
		}
	}
	switch {
	case len(strange) == 0 || len(absent) == 0:
	case len(strange) == t.named && !inPlace:
		return diag.Errorf(t.spec.Span, Malformed, "the header of %s names none of the schema's columns: it has %s", t.name(), diag.Listed(strange)).
			WithHint("use the file's names in `schema`, or check `header`, `sep` and `skipRows`")
	case inPlace && (len(strange) == t.named || !t.options.keepsUnknown()):
		t.note("read the header's %s by position, as %s", diag.Listed(strange), diag.Listed(absent))
		for i, column := range expected {
			t.names[i] = column.Name
		}
	default:
		t.note("the header lacks %s, and has %s, which the schema lacks", diag.Listed(absent), diag.Listed(strange))
	}
	return nil
}

// headerNames makes names distinct as Spark does, by adding the position to an empty or repeated one.
func headerNames(cells []string) []string {
	names, uses := make([]string, len(cells)), make(map[string]int, len(cells))
	for _, cell := range cells {
		uses[record.Fold(cell)]++
	}
	for i, cell := range cells {
		names[i] = strings.TrimSpace(cell)
		if names[i] != "" && uses[record.Fold(cell)] == 1 {
			continue
		} else if names[i] == "" {
			names[i] = "_c"
		}
		for names[i] += strconv.Itoa(i); uses[record.Fold(names[i])] > 0; {
			names[i] += "_"
		}
		uses[record.Fold(names[i])]++
	}
	return names
}

// next returns a row's cells, trimmed if the options say so and empty where they are NULL, and what is wrong with it.
func (t *table) next() (row *csv.Record, fault string, err error) {
	if row, err = t.reader.Next(); err != nil {
		return nil, "", err
	}
	for i, cell := range row.Cells {
		if t.options.trimLeft {
			cell = bytes.TrimLeft(cell, " \t")
		}
		if t.options.trimRight {
			cell = bytes.TrimRight(cell, " \t")
		}
		if row.Cells[i] = cell; string(cell) == t.options.null {
			row.Cells[i] = nil
		}
	}
	filled := len(row.Cells)
	for filled > len(t.names) && len(bytes.TrimSpace(row.Cells[filled-1])) == 0 {
		filled--
	}
	if row.Cells == nil {
		fault = "a quote is not closed"
	} else if filled < t.named || filled > len(t.names) {
		fault = fmt.Sprintf("the row has %s and should have %d", diag.Plural(filled, "cell"), t.named)
	}
	return row, fault, nil
}

func csvRecords(in *input, each func(*record.Record) error) error {
	return in.withTable(func(t *table) error {
		names, numeric := make([][]byte, len(t.names)), make([]bool, len(t.names))
		for i, name := range t.names {
			at := in.target.Find(name)
			names[i], numeric[i] = []byte(name), at >= 0 && in.target.Fields[at].Type.IsNumeric()
		}
		var marks []byte
		var result record.Record
		return drain(func() (*record.Record, error) {
			row, fault, err := t.next()
			if err != nil {
				return nil, err
			}
			tree := result.Tree[:0]
			tree = append(tree, record.Node{Kind: record.Object})
			for i, cell := range row.Cells[:min(len(row.Cells), len(names))] {
				node := record.Node{Kind: record.Cell, Name: names[i], Text: cell}
				if len(cell) == 0 {
					node.Kind = record.Null
				} else if numeric[i] && in.options.spelling.Mark == 0 && scalar.IsAmbiguous(cell) {
					if marks == nil {
						if marks, err = in.decimalMarks(numeric); err != nil {
							return nil, err
						}
					}
					node.Mark = marks[i]
				}
				tree = append(tree, node)
			}
			tree.Close(0)
			result = record.Record{Tree: tree, Raw: row.Raw, Fault: fault, Line: t.reader.Line()}
			return &result, nil
		}, each)
	})
}

// decimalMarks returns, for each column, the mark that its other numbers prove, or else those of the whole file.
func (in *input) decimalMarks(numeric []bool) ([]byte, error) {
	const point, comma = 1, 2
	seen, anywhere := make([]byte, len(numeric)), byte(0)
	err := in.withTable(func(t *table) error {
		for {
			row, fault, err := t.next()
			if err != nil {
				return err
			}
			for i, cell := range row.Cells[:min(len(row.Cells), len(numeric))] {
				if numeric[i] && fault == "" {
					switch mark, _ := scalar.MarkOf(cell); mark {
					case '.':
						seen[i] |= point
					case ',':
						seen[i] |= comma
					}
					anywhere |= seen[i]
				}
			}
		}
	})
	for i := range seen {
		if seen[i] == 0 {
			seen[i] = anywhere
		}
		seen[i] = [...]byte{point: '.', comma: ',', point | comma: 0}[seen[i]]
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return seen, err
}

// typeOf returns the type that the target gives a column, or nil.
func (t *table) typeOf(name string) *types.Type {
	if at := t.target.Find(name); at >= 0 {
		return &t.target.Fields[at].Type
	}
	return nil
}
