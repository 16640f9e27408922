package files

import (
	"errors"
	"io"
	"strings"

	"github.com/millrace-data/millrace/internal/connector/files/record"
	"github.com/millrace-data/millrace/internal/connector/files/scalar"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// survey is what one pass over a CSV file found. Inference leaves it behind,
// so that a clean file is not scanned again before the engine reads it.
type survey struct {
	columns []surveyed
	// layout is nil if an engine might split the file otherwise than we do.
	layout      *plan.CSV
	compression string
	notes       []string
}

// surveyed is one column, which is either checked against a type or, if that is nil, classified.
type surveyed struct {
	name  string
	typed *types.Type
	class scalar.Class
	// odd is set if some cell is not plain in the type or the class.
	odd bool
	// needsComma is set if the class holds only once the file shows that its decimal mark is a comma.
	needsComma bool
}

func observeCSV(in *input, shape *record.Shape) error {
	return in.withTable(func(t *table) error {
		columns := make([]surveyed, len(t.names))
		for i, name := range t.names {
			columns[i] = surveyed{name: name, typed: in.options.hintFor(name)}
			if columns[i].typed == nil && in.options.evolution != addAndWiden {
				columns[i].typed = t.typeOf(name)
			}
		}
		found, err := t.survey(columns, true)
		if err != nil {
			return err
		}
		for i, column := range columns {
			// A separator at the end of every line adds no column.
			if i < t.named || column.class != scalar.Unknown {
				field := shape.Field(column.name)
				field.Class = field.Class.Join(column.class)
			}
		}
		if in.options.declared == nil {
			found.notes = in.notes
			in.surveys.Store(in.file, found)
		}
		return nil
	})
}

func checkCSV(in *input) (way *direct, err error) {
	if found := in.survey; found != nil {
		if way := found.direct(in); way != nil || found.layout == nil {
			return way, nil
		}
	}
	err = in.withTable(func(t *table) error {
		columns := make([]surveyed, len(t.names))
		for i, name := range t.names {
			if columns[i] = (surveyed{name: name, typed: t.typeOf(name)}); columns[i].typed == nil && !in.options.keepsUnknown() {
				columns[i].typed = &types.String
			}
		}
		found, err := t.survey(columns, false)
		if err == nil {
			way = found.direct(in)
		}
		return err
	})
	return way, err
}

// direct returns nil unless the survey shows that every cell is plain in the target's type.
func (s *survey) direct(in *input) *direct {
	if s.layout == nil {
		return nil
	}
	way := &direct{csv: s.layout, compression: s.compression}
	for _, column := range s.columns {
		field := types.Field{Type: types.String}
		if at := in.target.Find(column.name); at >= 0 {
			field = in.target.Type.Fields[at]
		} else if in.options.keepsUnknown() && (column.typed != nil || column.class != scalar.Unknown || column.odd) {
			return nil
		}
		fits := column.typed == nil && column.class.Within(field.Type) || column.typed != nil && column.typed.Equal(field.Type)
		if field.Type.Kind != types.KindString && (column.odd || !fits || field.Type.IsNested()) {
			return nil
		}
		way.stored = append(way.stored, field)
	}
	return way
}

// survey reads the rows. Unless it is thorough, it stops at the first that an engine must not read.
func (t *table) survey(columns []surveyed, thorough bool) (*survey, error) {
	forms := make([]scalar.Form, len(columns))
	for i, column := range columns {
		if column.typed != nil {
			forms[i] = t.options.spelling.Form(*column.typed)
		}
	}
	found, regular, commaShown := &survey{columns: columns, compression: t.window.Stream.Compression}, true, false
	for {
		if err := t.reader.Skip(forms); err != nil {
			return nil, err
		}
		row, fault, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		regular = regular && len(row.Cells) == len(columns)
		plain := regular && !t.reader.Irregular
		for i, cell := range row.Cells[:min(len(row.Cells), len(columns))] {
			if fault == "" && len(cell) > 0 && !forms[i].Takes(cell) {
				before := columns[i].class
				commaShown, plain = t.consider(&columns[i], &forms[i], cell) || commaShown, false
				if before != scalar.Unknown && columns[i].class == scalar.String && isTotal(cell) {
					t.note("line %d looks like a total, and makes `%s` a STRING; it is read as a row", t.reader.Line(), columns[i].name)
				}
			}
		}
		if !plain && !thorough {
			return found, nil
		}
	}
	for i := range columns {
		if columns[i].needsComma && !commaShown {
			columns[i].class = scalar.String
		}
	}
	if regular {
		found.layout = t.plainLayout()
	}
	return found, nil
}

func isTotal(cell []byte) bool {
	word := record.Fold(string(cell))
	return strings.Contains(word, "total") || strings.HasPrefix(word, "sum")
}

// consider widens a column's class to hold a cell that its form did not take, and reports whether the cell proves a decimal comma.
func (t *table) consider(column *surveyed, form *scalar.Form, cell []byte) (commaShown bool) {
	spelling, class := &t.options.spelling, scalar.String
	if column.typed == nil && t.options.inferTypes {
		class = spelling.Classify(cell)
	}
	// Spreadsheets separate with semicolons where the comma is the decimal mark.
	if class == scalar.String && t.options.inferTypes && spelling.Mark == 0 && t.layout.Separator == ";" {
		if mark, ambiguous := scalar.MarkOf(cell); mark == ',' || ambiguous {
			class, commaShown = (&scalar.Spelling{Mark: ','}).Classify(cell), mark == ','
			column.needsComma = column.typed == nil
		}
	}
	if column.typed != nil {
		column.odd = true
		return commaShown
	}
	joined := column.class.Join(class)
	*form = spelling.ClassForm(joined)
	column.odd = column.odd || !column.class.Within(joined.Type()) || !form.Takes(cell)
	column.class = joined
	return commaShown
}

// plainLayout returns the layout, or nil if the rows that were read leave any doubt about how an engine splits them.
func (t *table) plainLayout() *plan.CSV {
	r, o := t.reader, t.options
	if r.Irregular || r.Newline == "" || r.Gaps && len(t.names) == 1 || o.trimLeft || o.trimRight || !engineDecodes(t.window.Stream) ||
		strings.ContainsAny(o.null, r.Separator+string(r.Quote)) || r.Separator == " " || r.Separator == "\x00" {
		return nil
	}
	return &plan.CSV{
		Separator: r.Separator, Quote: strings.Trim(string(r.Quote), "\x00"), Newline: r.Newline,
		SkipLines: o.skipRows + t.layout.Skip, Header: t.header, Null: o.null, MultiLine: r.Tangled,
	}
}
