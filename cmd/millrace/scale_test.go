package main

// These benchmarks run the orders workload once, so give them -benchtime 1x. -size scales them.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/oracle"
	"github.com/millrace-data/millrace/internal/pipelinetest"
)

// BenchmarkScaleInLittleMemory runs 100 million rows on the embedded engine. They take about 12 GB of disk.
func BenchmarkScaleInLittleMemory(b *testing.B) {
	w := newWorkload(b)
	w.orders(scaled(100_000_000))
	w.save()
	seconds, peak := w.process("millrace", "run", "--memory-limit", "2GB")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds, "s")
	b.ReportMetric(peak, "MB")
	w.agree("daily", "lifetime", "top")
}

// BenchmarkScaleOnSpark runs 10 million rows on one Spark server, through Millrace and through Spark's own
// pipelines. The two take turns, so that each has a warm server for its best. Spark's has a filter for the expectations.
func BenchmarkScaleOnSpark(b *testing.B) {
	address, bin, w := oracle.Spark(b), filepath.Dir(oracle.Python(b)), newWorkload(b)
	w.orders(scaled(10_000_000))
	w.save()
	b.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	b.Setenv("SPARK_REMOTE", address)
	var ours, theirs float64
	for turn := range 2 {
		spec := w.sparkPipeline()
		// The spark-pipelines command would start a second JVM only to run this.
		their, _ := w.process("python", "-m", "pyspark.pipelines.cli", "run", "--spec", spec)
		check(b, os.RemoveAll(filepath.Join(w.dir, ".millrace")))
		our, _ := w.process("millrace", "run", "--engine", address)
		if turn == 0 {
			ours, theirs = our, their
		}
		ours, theirs = min(ours, our), min(theirs, their)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours, "s/millrace")
	b.ReportMetric(theirs, "s/spark-pipelines")
	if local := pipelinetest.Open(b, w.dir).Rows("SELECT message FROM event_log() WHERE message LIKE '%stays on DuckDB%'"); len(local) > 0 {
		b.Errorf("not all of it ran on Spark: %q", local)
	}
	w.agree("daily", "lifetime", "top")
}

// sparkPipeline writes the orders workload for Spark's own pipelines, with a schema that is dropped in the end, and returns its spec.
func (w *workload) sparkPipeline() string {
	dir := w.TempDir()
	schema := fmt.Sprint("orders_", os.Getpid(), "_", filepath.Base(dir))
	sql := func(statement string) {
		w.process("python", "-c", "import sys, pyspark.sql; pyspark.sql.SparkSession.builder.getOrCreate().sql(sys.argv[1])", statement)
	}
	sql(fmt.Sprintf("CREATE SCHEMA %s LOCATION '%s/tables'", schema, dir))
	w.Cleanup(func() { sql("DROP SCHEMA " + schema + " CASCADE") })
	writeFile(w, filepath.Join(dir, "source", "files.py"), fmt.Sprintf(`
from pyspark import pipelines
from pyspark.sql import SparkSession

spark = SparkSession.active()

@pipelines.table
def bronze():
    return spark.readStream.schema(%q).csv(%q, header=True)

@pipelines.materialized_view
def customers():
    return spark.read.schema("customer INT, name STRING, region STRING").csv(%q, header=True)
`, orderColumns, filepath.Join(w.dir, "orders"), filepath.Join(w.dir, "customers.csv")))
	tables := "CREATE STREAMING TABLE silver AS " + ordersJoined + " WHERE quantity > 0;\n"
	for _, view := range orderSummaries {
		tables += fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s;\n", view[0], view[1])
	}
	writeFile(w, filepath.Join(dir, "source", "tables.sql"), strings.NewReplacer("{", "", "}", "").Replace(tables))
	spec := filepath.Join(dir, "spark-pipeline.yml")
	writeFile(w, spec, fmt.Sprintf("name: orders\ndatabase: %s\nstorage: file://%s/checkpoints\nlibraries: [{glob: {include: source/**}}]\n", schema, dir))
	return spec
}
