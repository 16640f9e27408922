package dlt

import (
	"testing"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/engine/spark"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/syntax"
	"github.com/millrace-data/millrace/pipelines/settings"
)

// Spark would take the name for one of its own functions, or for none.
func TestAFunctionIsNeverSentToSpark(t *testing.T) {
	program := declarer(func(p *Pipeline) { p.Func("twice", func(n int) int { return 2 * n }) })(&settings.Settings{})
	for sql, sent := range map[string]bool{"SELECT abs(id) FROM range(2)": true, "SELECT abs(twice(id)) FROM range(2)": false} {
		query, err := syntax.ParseQuery(&diag.Source{Text: sql}, syntax.Parameters{})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := bind.Query(query, bind.Env{Functions: program.Functions})
		if err != nil {
			t.Fatal(err)
		}
		if err := spark.Check(rows); (err == nil) != sent {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
