package input

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/pipelines"
)

// quarantine is the rows that a table's flows dropped.
type quarantine struct {
	source *pipelines.QuarantineSource
	table  *catalog.Table
	since  catalog.Position
}

func (s *Set) openQuarantine(ctx context.Context, source *pipelines.QuarantineSource) (*quarantine, error) {
	table, err := s.env.Catalog.Readable(ctx, source.Name)
	if err == nil && !table.Exists() {
		err = diag.Errorf(diag.Span{}, pipelines.UnknownTable, "`%s` has not been built", source.Name)
	}
	return &quarantine{source, table, s.reader.Progress.Tables[source.Key()]}, err
}

// News counts any commit, since one that adds no rows may still drop some.
func (q *quarantine) News() string {
	if q.since == q.table.Position() {
		return ""
	}
	return fmt.Sprintf("the quarantine of `%s` changed", q.source.Name.Table)
}

func (q *quarantine) record(progress *catalog.Progress) error {
	progress.Tables[q.source.Key()] = q.table.Position()
	return nil
}

func (q *quarantine) read(_ context.Context, columns []*plan.Column) (plan.Node, error) {
	var parts []plan.Node
	for _, state := range q.table.Quarantines() {
		stored := plan.NewColumns(state.Schema)
		items := make([]plan.Item, len(columns))
		for i, column := range columns {
			var value plan.Expr = plan.Null(column.T)
			if j := state.Schema.Index(column.Name); j >= 0 {
				var err error
				if value, err = shown(stored[j], column.T); err != nil {
					return nil, err
				}
			}
			items[i] = plan.As(value, column.Name)
		}
		parts = append(parts, &plan.Project{Input: q.table.ReadState(state.Files, stored), Items: items})
	}
	return plan.UnionAll(columns, parts...), nil
}

func shown(value plan.Expr, as types.Type) (plan.Expr, error) {
	if as.Kind == types.KindString {
		return function.DefaultSession().Cast(value, as, diag.Span{})
	}
	return library.Reshape(function.DefaultSession(), value, as)
}

// history is a view of the event log.
type history struct {
	env    Environment
	source *pipelines.HistorySource
}

func (*history) News() string { return "the event log changes with every update" }

func (*history) record(*catalog.Progress) error { return nil }

func (h *history) read(_ context.Context, columns []*plan.Column) (plan.Node, error) {
	path, err := h.env.Scratch.NewPath()
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	err = errors.Join(h.source.View.Write(file, event.Log(h.env.Catalog.EventsFolder(h.source.Pipeline))), file.Close())
	return &plan.ReadParquet{Files: []plan.ParquetFile{{Path: path}}, Stored: plan.SchemaOf(columns), Cols: columns}, err
}
