package syntax_test

import (
	"regexp"
	"testing"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/engine/duckdb"
	"github.com/millrace-data/millrace/internal/sql/syntax"
)

func TestTPCQueriesParse(t *testing.T) {
	engine := duckdb.Open(duckdb.Options{Threads: 1})
	t.Cleanup(func() { must(t, engine.Close()) })
	// DuckDB's copies quote names in the standard's way.
	quotedName, count := regexp.MustCompile(`"([^"]*)"`), 0
	must(t, engine.Exec(t.Context(), "SELECT query FROM tpch_queries() UNION ALL SELECT query FROM tpcds_queries()", func(cells []any) error {
		count++
		query, err := syntax.ParseQuery(&diag.Source{Text: quotedName.ReplaceAllString(cells[0].(string), "`$1`")}, syntax.Parameters{})
		if err != nil {
			t.Errorf("%s\n%v", cells[0], err)
		} else {
			checkStatement(t, query)
		}
		return nil
	}))
	if count != 22+99 {
		t.Errorf("read %d queries", count)
	}
}
