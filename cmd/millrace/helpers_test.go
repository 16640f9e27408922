package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/pipelines/settings"
	"github.com/millrace-data/millrace/runtime"
)

// command prepares the real program, which TestMain has put on the path, to run in a folder.
func command(dir string, args ...string) *exec.Cmd {
	command := exec.Command("millrace", args...)
	command.Dir = dir
	return command
}

func mustRun(t testing.TB, dir string, args ...string) string {
	t.Helper()
	output, err := command(dir, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("millrace %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openRuntime lets a test read a pipeline's storage without starting a process for each query.
func openRuntime(t testing.TB, dir string) *runtime.Runtime {
	t.Helper()
	config, err := settings.Load(dir, settings.Overrides{})
	check(t, err)
	r := runtime.New(config, runtime.Resources{})
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

// sortedRows returns a query's rows as text.
func sortedRows(t testing.TB, r *runtime.Runtime, sql string) []string {
	t.Helper()
	query, err := r.Prepare(t.Context(), sql)
	check(t, err)
	var rows []string
	check(t, query.Each(t.Context(), func(row []types.Value) error {
		rows = append(rows, convert.Text(row, types.Struct(query.Schema...), query.Zone))
		return nil
	}))
	slices.Sort(rows)
	return rows
}
