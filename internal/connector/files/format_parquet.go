package files

import (
	"errors"

	"github.com/millrace-data/millrace/internal/connector/files/parquet"
	"github.com/millrace-data/millrace/internal/connector/files/record"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

func (in *input) parquetType() (types.Type, error) {
	footer, err := parquet.ReadFooter(in, in.file.Size)
	if err != nil {
		return types.Type{}, err
	}
	if len(footer.Nanoseconds) > 0 {
		in.note("the nanoseconds of %s are cut to microseconds", diag.Listed(footer.Nanoseconds))
	}
	return footer.Type, nil
}

func observeParquet(in *input, shape *record.Shape) error {
	stored, err := in.parquetType()
	if err == nil {
		shape.Merge(record.ShapeOf(stored))
	}
	return err
}

func checkParquet(in *input) (*direct, error) {
	stored, err := in.parquetType()
	if err != nil {
		return nil, err
	}
	way := &direct{parquet: true}
	for _, field := range stored.Fields {
		at := in.target.Find(field.Name)
		if at < 0 && in.options.keepsUnknown() || at >= 0 && !in.castsExactly(field.Type, in.target.Fields[at].Type) {
			return nil, nil
		} else if at >= 0 {
			way.stored = append(way.stored, types.Field{Name: field.Name, Type: in.target.Fields[at].Type})
		}
	}
	return way, nil
}

// castsExactly reports whether an engine loses nothing in reading a stored type as another, matching fields by name.
func (in *input) castsExactly(from, to types.Type) bool {
	switch {
	case from.Kind == types.KindTimestampNTZ && to.Kind == types.KindTimestamp:
		return in.options.spelling.Zone.String() == "UTC"
	case !from.IsNested() || from.Kind != to.Kind:
		return record.Widens(from, to)
	case from.Elem != nil:
		return in.castsExactly(*from.Elem, *to.Elem) && (from.Key == nil || record.Widens(*from.Key, *to.Key))
	}
	for _, field := range from.Fields {
		if at := to.Fields.Index(field.Name); at < 0 || !in.castsExactly(field.Type, to.Fields[at].Type) {
			return false
		}
	}
	return true
}

// parquetRecords has the engine decode a file whose types differ from the schema's, so that each value can be judged.
func parquetRecords(in *input, each func(*record.Record) error) error {
	stored, err := in.parquetType()
	if err != nil {
		return err
	}
	read := &plan.ReadParquet{
		Files: []plan.ParquetFile{{Path: in.local}}, Stored: stored.Fields, Cols: plan.NewColumns(stored.Fields),
		RowIndex: plan.NewColumn("row", types.BigInt),
	}
	var row record.Record
	var refused error
	err = in.engine.Query(in.ctx, engine.Job{Plan: read}, func(values []types.Value) error {
		last := len(values) - 1
		row.Tree, row.Line = row.Tree[:0].Append("", values[:last], stored), values[last].(int64)+1
		refused = each(&row)
		return refused
	})
	if refused == nil && isWorded(err) {
		return errors.New(diag.From(err)[0].Message)
	}
	return err
}
