package duckdb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/internal/store/bucket/buckettest"
)

func TestPlansReadAndWriteObjectStorage(t *testing.T) {
	server := buckettest.S3(t)
	schema := types.Schema{{Name: "id", Type: types.BigInt}, {Name: "city", Type: types.String}}
	rows := &plan.Values{Cols: plan.NewColumns(schema), Rows: [][]plan.Expr{
		{&plan.Literal{T: types.BigInt, Value: int64(7)}, &plan.Literal{T: types.String, Value: "a/b é"}},
	}}
	writer := Open(Options{})
	defer writer.Close()
	files, err := writer.Write(t.Context(), engine.Job{Plan: rows}, engine.Output{Dir: server.URL + "/t", Prefix: "part", PartitionBy: []string{"city"}})
	if err != nil || len(files) != 1 {
		t.Fatal(files, err)
	}

	t.Setenv("MILLRACE_CACHE", t.TempDir()) // As on another machine.
	reader := Open(Options{})
	defer reader.Close()
	url := server.URL + "/t/" + files[0].Path
	read := &plan.ReadParquet{
		Files: []plan.ParquetFile{{Path: url, Constants: []types.Value{"constant"}}}, Stored: schema[:1], Cols: plan.NewColumns(schema),
		Path: plan.NewColumn("path", types.String), RowIndex: plan.NewColumn("index", types.BigInt),
	}
	got, err := engine.Rows(t.Context(), reader, engine.Job{Plan: read})
	if want := "[[7 constant " + url + " 0]]"; err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}

	server.Put(t, "t/damaged.parquet", "not Parquet, and long enough to have a footer")
	for _, name := range []string{"/t/missing.parquet", "/t/damaged.parquet"} {
		read.Files[0].Path = server.URL + name
		if _, err := engine.Rows(t.Context(), reader, engine.Job{Plan: read}); err == nil || !strings.Contains(err.Error(), name[len("/t/"):]) {
			t.Errorf("the error for %s is %v", name, err)
		}
	}
}
