package duckdb

import "testing"

func TestDuckDBStartsAnewOnlyBetweenStatements(t *testing.T) {
	e := Open(Options{})
	defer e.Close()
	exec := func(sql string, each func()) error {
		return e.Exec(t.Context(), sql, func([]any) error { each(); return nil })
	}
	if err := exec("CREATE VIEW witness AS SELECT 1", func() {}); err != nil {
		t.Fatal(err)
	}
	err := exec("FROM witness", func() {
		e.ReturnMemory()
		if err := exec("FROM witness", func() {}); err != nil {
			t.Errorf("DuckDB was started anew under a statement: %v", err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	if exec("FROM witness", func() {}) == nil {
		t.Error("DuckDB was not started anew")
	}
	if err := exec("SELECT 1", func() {}); err != nil {
		t.Error(err)
	}
}
