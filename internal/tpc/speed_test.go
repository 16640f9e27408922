//go:build unix

package tpc_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-data/millrace/internal/tpc"
)

func cpuTime(b *testing.B, work func()) time.Duration {
	read := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := read()
	work()
	return read() - before
}

// BenchmarkTPCH compares the processor time of parsing, binding, printing and running each
// query with that of DuckDB's own text of it, on the same Parquet files. Each counts its best round.
func BenchmarkTPCH(b *testing.B) {
	data, e := tpc.H.Generate(b, cmp.Or(*scale, 1)), open(b)
	ours, theirs := make([][]time.Duration, len(data.Queries)), make([][]time.Duration, len(data.Queries))
	for b.Loop() {
		for i, q := range data.Queries {
			ours[i] = append(ours[i], cpuTime(b, func() { run(b, e, data.Bind(b, q, nil)) }))
			theirs[i] = append(theirs[i], cpuTime(b, func() { data.Run(b, q) }))
		}
	}
	var ourTotal, theirTotal time.Duration
	var table strings.Builder
	for i, q := range data.Queries {
		our, their := slices.Min(ours[i]), slices.Min(theirs[i])
		ourTotal, theirTotal = ourTotal+our, theirTotal+their
		fmt.Fprintf(&table, "%s %d/%d ms; ", q.Name, our.Milliseconds(), their.Milliseconds())
	}
	b.Log(table.String())
	b.ReportMetric(ourTotal.Seconds(), "cpu-s")
	b.ReportMetric(theirTotal.Seconds(), "duckdb-cpu-s")
	b.ReportMetric(ourTotal.Seconds()/theirTotal.Seconds(), "ratio")
}
