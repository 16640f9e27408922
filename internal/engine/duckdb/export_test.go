package duckdb

import (
	"context"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// Explain returns DuckDB's plan of a job, as JSON.
func (e *Engine) Explain(ctx context.Context, job engine.Job) (explained string, err error) {
	query := e.printPlan(ctx, job, func(name string, _ *plan.Column) string { return name })
	query.sql = "EXPLAIN (FORMAT json) " + query.sql
	err = e.run(ctx, query, func(cells []any) error {
		explained = cells[1].(string)
		return nil
	})
	return explained, err
}
