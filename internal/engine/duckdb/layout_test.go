package duckdb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/engine/duckdb"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/syntax"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// Files of several layouts give the same rows whether or not the engine inspects them, as it does under a join.
func TestFilesOfSeveralLayouts(t *testing.T) {
	e := duckdb.Open(duckdb.Options{})
	defer e.Close()
	stored, err := syntax.ParseSchema("id BIGINT, price DECIMAL(9, 3), at TIMESTAMP, s STRUCT<a: INT, b: STRING>")
	if err != nil {
		t.Fatal(err)
	}
	read := &plan.ReadParquet{Stored: stored, Cols: append(plan.NewColumns(stored), plan.NewColumn("part", types.Int)), RowIndex: plan.NewColumn("row", types.BigInt)}
	dir := filepath.Join(t.TempDir(), "id=9")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for i, columns := range []string{
		"1 AS id, 1.5 AS price",
		"2.125 AS Price, 2::BIGINT AS ID, make_timestamptz(7) AS at, {a: 1, b: 'x'} AS s",
		"3 AS id, 3.5 AS price",
		"4 AS id, {b: 'y'} AS s",
		"5 AS id, 77 AS file_row_number, 6 AS parquet",
		"6 AS id, {id: 0} AS parquet",
	} {
		path := filepath.Join(dir, fmt.Sprintf("[%d].parquet", i))
		if err := e.Exec(t.Context(), "COPY (SELECT "+columns+") TO '"+path+"'", func([]any) error { return nil }); err != nil {
			t.Fatal(err)
		}
		read.Files = append(read.Files, plan.ParquetFile{Path: path, Constants: []types.Value{int64(10 + i)}})
	}
	const want = "[[1 1500 <nil> <nil> 10 0] [2 2125 7 [1 x] 11 0] [3 3500 <nil> <nil> 12 0] [4 <nil> <nil> [<nil> y] 13 0] " +
		"[5 <nil> <nil> <nil> 14 0] [6 <nil> <nil> <nil> 15 0]]"
	for _, root := range []plan.Node{read, &plan.Join{Left: read, Right: plan.OneRow()}} {
		rows, err := engine.Rows(t.Context(), e, engine.Job{Plan: &plan.Sort{Input: root, Keys: []plan.SortKey{{Expr: read.Cols[0]}}}})
		if got := fmt.Sprint(rows); err != nil || got != want {
			t.Errorf("under %T the rows are %s, with the error %v", root, got, err)
		}
	}
}

func TestJoinsKnowTheSizesOfTables(t *testing.T) {
	e := duckdb.Open(duckdb.Options{})
	defer e.Close()
	schema := types.Schema{{Name: "range", Type: types.BigInt}}
	read := &plan.ReadParquet{Stored: schema, Cols: plan.NewColumns(schema)}
	for _, rows := range []string{"1", "599", "300"} {
		path := filepath.Join(t.TempDir(), "rows.parquet")
		if err := e.Exec(t.Context(), "COPY (FROM range("+rows+")) TO '"+path+"'", func([]any) error { return nil }); err != nil {
			t.Fatal(err)
		}
		read.Files = append(read.Files, plan.ParquetFile{Path: path})
	}
	explained, err := e.Explain(t.Context(), engine.Job{Plan: &plan.Join{Left: read, Right: plan.OneRow()}})
	if err != nil || !strings.Contains(explained, `"Estimated Cardinality": "900"`) {
		t.Errorf("DuckDB's plan is %s, with the error %v", explained, err)
	}
}
