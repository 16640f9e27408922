package conformance_test

import (
	"testing"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/engine/duckdb"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/library"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// BenchmarkDates times common calls on a million rows, as we translate them and as one would write them for DuckDB.
func BenchmarkDates(b *testing.B) {
	const (
		seconds = "id * 997"
		instant = "timestamp_seconds(" + seconds + ")"
		date    = "date_from_unix_date(CAST(id % 20000 AS INT))"
		day     = "date_format(" + instant + ", 'dd/MM/yyyy')"
		clock   = "date_format(" + instant + ", 'yyyy-MM-dd HH:mm:ss')"
	)
	e := duckdb.Open(duckdb.Options{Threads: 1})
	b.Cleanup(func() { must(b, e.Close()) })
	for _, c := range []struct{ name, input, call, byHand string }{
		{"year", instant, "year(v)", "year($1)"},
		{"month", date, "month(v)", "month($1)"},
		{"datediff", date, "datediff(v, '2000-01-01')", "$1 - DATE '2000-01-01'"},
		{"date_trunc", instant, "date_trunc('month', v)", "date_trunc('month', $1)"},
		{"date_format", instant, "date_format(v, 'yyyy-MM')", "strftime($1, '%Y-%m')"},
		{"from_unixtime", seconds, "from_unixtime(v)", "strftime(make_timestamp($1 * 1000000), '%Y-%m-%d %H:%M:%S')"},
		{"to_date", day, "to_date(v, 'dd/MM/yyyy')", "CAST(strptime($1, '%d/%m/%Y') AS DATE)"},
		{"to_timestamp", clock, "to_timestamp(v, 'yyyy-MM-dd HH:mm:ss')", "strptime($1, '%Y-%m-%d %H:%M:%S')"},
		{"try_to_date_failing", clock, "try_to_date(v, 'dd/MM/yyyy')", "CAST(try_strptime($1, '%d/%m/%Y') AS DATE)"},
	} {
		query, err := parse("SELECT " + c.input + " AS v FROM range(1000000)")
		must(b, err)
		input, err := bind.Query(query, bind.Env{})
		must(b, err)
		ours, err := bindExpression(c.call, input.Columns(), bind.Env{})
		must(b, err)
		byHand := &plan.Call{Args: plan.Exprs(input.Columns()), T: ours.Type(), DuckDB: c.byHand}
		for i, call := range []plan.Expr{ours, byHand} {
			job := engine.Job{Plan: &plan.Aggregate{Input: input, Aggregates: []plan.Item{plan.As(library.Must("max", call), "v")}}}
			b.Run(c.name+[]string{"/ours", "/by_hand"}[i], func(b *testing.B) {
				for b.Loop() {
					must(b, e.Query(b.Context(), job, func([]types.Value) error { return nil }))
				}
			})
		}
	}
}
