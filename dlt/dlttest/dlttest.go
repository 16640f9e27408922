// Package dlttest runs a pipeline's tests under `go test`.
package dlttest

import (
	"testing"

	"github.com/millrace-data/millrace/dlt"
)

// Run runs the cases under dir/tests as subtests, as `millrace test` does. declare is nil for a pipeline that is all SQL.
func Run(t *testing.T, dir string, declare func(*dlt.Pipeline)) {
	t.Helper()
	cases, err := dlt.Cases(dir, declare)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		t.Run(c.File+"/"+c.Name, func(t *testing.T) {
			if report := c.Run(t.Context()); report != "" {
				t.Error("\n" + report)
			}
		})
	}
}

// Open is [dlt.Open] in a storage of the test's own, and in development mode, so that no sink is written.
// The runtime is closed when the test ends.
func Open(t testing.TB, declare func(*dlt.Pipeline), options dlt.Options) *dlt.Runtime {
	t.Helper()
	options.Storage, options.Development = t.TempDir(), true
	r, err := dlt.Open(declare, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}
