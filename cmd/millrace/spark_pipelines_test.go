package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace-data/millrace/internal/oracle"
)

// sparkSource is a workload as Spark Declarative Pipelines takes it: with no read_files, expectations or CDC.
type sparkSource struct {
	files []sparkCSV
	// sql declares the other tables. In it, {name} reads one.
	sql string
}

// sparkCSV is a table of the CSV files, with headers, at a path in the workload's folder.
type sparkCSV struct {
	table, path, schema string
	streaming           bool
}

// sparkPipelines runs a workload under Spark Declarative Pipelines.
type sparkPipelines struct {
	w               *workload
	address, python string
	// tables is the folder of the last run's tables.
	tables string
}

// sparkPipelines skips the benchmark if Spark is not installed. Unless MILLRACE_TEST_SPARK
// names a server, it starts one with Spark's default tuning, whose start is not timed.
func (w *workload) sparkPipelines() *sparkPipelines {
	s := &sparkPipelines{w: w, address: os.Getenv("MILLRACE_TEST_SPARK"), python: oracle.Python(w)}
	if s.address == "" {
		s.address = oracle.OwnSpark(w, "spark.driver.memory=4g").Address
	}
	w.Setenv("SPARK_REMOTE", s.address)
	return s
}

// run returns the seconds that a first update took. Each has a schema of its own, which is dropped in the end.
func (s *sparkPipelines) run(source sparkSource) float64 {
	w, dir, schema := s.w, s.w.TempDir(), "bench_"+uuid.NewString()[:8]
	s.tables = filepath.Join(dir, "tables")
	s.execute(fmt.Sprintf("CREATE SCHEMA %s LOCATION '%s'", schema, s.tables))
	w.Cleanup(func() { s.execute("DROP SCHEMA " + schema + " CASCADE") })
	program := "from pyspark import pipelines\nfrom pyspark.sql import SparkSession\n"
	for _, file := range source.files {
		kind, reader := "materialized_view", "read"
		if file.streaming {
			kind, reader = "table", "readStream"
		}
		program += fmt.Sprintf("@pipelines.%s\ndef %s(): return SparkSession.active().%s.schema(%q).csv(%q, header=True)\n",
			kind, file.table, reader, file.schema, filepath.Join(w.dir, file.path))
	}
	spec := filepath.Join(dir, "spark-pipeline.yml")
	writeFile(w, filepath.Join(dir, "source", "files.py"), program)
	writeFile(w, filepath.Join(dir, "source", "tables.sql"), strings.NewReplacer("{", "", "}", "").Replace(source.sql))
	writeFile(w, spec, fmt.Sprintf("name: bench\ndatabase: %s\nstorage: file://%s/checkpoints\nlibraries: [{glob: {include: source/**}}]\n"+
		"configuration: {spark.sql.session.timeZone: UTC}\n", schema, dir))
	// The spark-pipelines command would start a second JVM only to run this.
	seconds, _ := w.process(s.python, "-m", "pyspark.pipelines.cli", "run", "--spec", spec)
	return seconds
}

func (s *sparkPipelines) execute(statement string) {
	s.w.process(s.python, "-c", "import sys, pyspark.sql as sql; s = sql.SparkSession.builder.getOrCreate(); s.sql(sys.argv[1]); s.stop()", statement)
}

// agree checks materialized views of the last run against the files that the workload's plain script has written.
func (s *sparkPipelines) agree(views ...string) {
	for _, name := range views {
		duck(s.w.B, `WITH theirs AS (FROM '%s/%s/*.parquet'), plain AS (FROM '%s/%[2]s.parquet')
			SELECT error('%[2]s under spark-pipelines does not agree with the script''s')
			FROM ((FROM theirs EXCEPT ALL FROM plain) UNION ALL (FROM plain EXCEPT ALL FROM theirs))`, s.tables, name, s.w.dir)
	}
}
