package main

// Each workload is a pipeline, and a plain DuckDB script that computes the same tables with default settings
// and no expectations, log, commit or sync. The two take turns as whole processes, and must agree.

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-data/millrace/internal/engine/duckdb"
)

var size = flag.Float64("size", 1, "multiplies the size of the benchmarks' workloads")

// plainDuckDB is a program that runs the script in the file that it is given.
func plainDuckDB() {
	script, err := os.ReadFile(os.Args[1])
	if err == nil {
		err = duckdb.Open(duckdb.Options{}).Exec(context.Background(), string(script), func([]any) error { return nil })
	}
	if err != nil {
		log.Fatal(err)
	}
}

type workload struct {
	*testing.B
	dir              string
	pipeline, script strings.Builder
	// plain is the script's best time.
	plain float64
}

func newWorkload(b *testing.B) *workload { return &workload{B: b, dir: b.TempDir()} }

func scaled(n int) int { return int(float64(n) * *size) }

// table adds a table to both sides. In query, {name} reads another. plain, unless empty, is the script's spelling.
func (w *workload) table(head, name, rules, query, plain string) {
	fmt.Fprintf(&w.pipeline, "CREATE %s %s %s AS %s;\n", head, name, rules, strings.NewReplacer("{", "", "}", "").Replace(query))
	w.plainTable(name, cmp.Or(plain, query))
}

func (w *workload) plainTable(name, query string) {
	fmt.Fprintf(&w.script, "COPY (%s) TO '%s.parquet';\n", strings.NewReplacer("STREAM ", "", "{", "'", "}", ".parquet'").Replace(query), name)
}

func (w *workload) view(name, query string) { w.table("MATERIALIZED VIEW", name, "", query, "") }

func (w *workload) generate(file, query string, args ...any) {
	check(w, os.MkdirAll(filepath.Dir(filepath.Join(w.dir, file)), 0o777))
	duck(w.B, "COPY (%s) TO '%s'", fmt.Sprintf(query, args...), filepath.Join(w.dir, file))
}

// process returns the seconds that a program took, and its peak resident megabytes.
func (w *workload) process(program string, args ...string) (seconds, megabytes float64) {
	command, started := exec.Command(program, args...), time.Now()
	command.Dir = w.dir
	if output, err := command.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", program, err, output)
	}
	return time.Since(started).Seconds(), peakMegabytes(command.ProcessState)
}

func (w *workload) save() {
	writeFile(w, filepath.Join(w.dir, "p.sql"), w.pipeline.String())
	writeFile(w, filepath.Join(w.dir, "script"), w.script.String())
}

// race times a first update, and one with nothing to do, against the script.
func (w *workload) race() {
	w.save()
	var ours, ourPeak, plainPeak float64
	for range turns {
		check(w, os.RemoveAll(filepath.Join(w.dir, ".millrace")))
		seconds, peak := w.process("plain-duckdb", "script")
		w.plain, plainPeak = min(cmp.Or(w.plain, seconds), seconds), max(plainPeak, peak)
		seconds, peak = w.process("millrace", "run")
		ours, ourPeak = min(cmp.Or(ours, seconds), seconds), max(ourPeak, peak)
	}
	w.ReportMetric(0, "ns/op")
	w.ReportMetric(w.plain, "s/duckdb")
	w.ReportMetric(ours/w.plain, "first/duckdb")
	w.ReportMetric(ourPeak, "MB")
	w.ReportMetric(plainPeak, "MB/duckdb")
	w.again("unchanged", nothing)
}

func (w *workload) again(name string, prepare func(turn int)) {
	w.ReportMetric(best(prepare, func() { w.process("millrace", "run") })/w.plain, name+"/duckdb")
}

func (w *workload) agree(tables ...string) {
	w.process("plain-duckdb", "script")
	for _, name := range tables {
		ours, theirs := "SELECT * FROM "+name, "SELECT * FROM parquet.`"+name+".parquet`"
		sql := fmt.Sprintf("SELECT count(*) AS differing, EXISTS (%s) AS filled FROM ((%[1]s EXCEPT ALL %s) UNION ALL (%[2]s EXCEPT ALL %[1]s))", ours, theirs)
		if got := mustRun(w, w.dir, "query", "--format", "csv", sql); got != "differing,filled\n0,true\n" {
			w.Errorf("%s does not agree with the script's:\n%s", name, got)
		}
	}
}

// BenchmarkWorkloadSmall is three views over a CSV file of 100,000 rows, where starting up is most of the work.
func BenchmarkWorkloadSmall(b *testing.B) {
	w := newWorkload(b)
	w.generate("names.csv", "SELECT 2007 + i %% 17 AS year, 'name' || hash(i) %% 2000 AS name, 'county' || i %% 61 AS county, 5 + hash(i, 1) %% 200 AS births FROM range(%d) t(i)", scaled(100_000))
	w.table("MATERIALIZED VIEW", "raw", "", "SELECT year, name, county, births FROM read_files('names.csv')", "FROM 'names.csv'")
	w.table("MATERIALIZED VIEW", "checked", "(CONSTRAINT born EXPECT (births > 0) ON VIOLATION FAIL UPDATE)", "SELECT year, name, births FROM {raw}", "")
	w.view("top", "SELECT name, sum(births) AS total FROM {checked} WHERE year = 2021 GROUP BY name ORDER BY total DESC, name LIMIT 10")
	w.race()
	w.agree("top")
}

// BenchmarkWorkloadWide is 200 views of 1,000 rows, in chains of ten.
func BenchmarkWorkloadWide(b *testing.B) {
	w := newWorkload(b)
	for i := range scaled(200) {
		query := fmt.Sprintf("SELECT id, n + 1 AS n FROM {v%d} WHERE id >= %d", i-1, i%10)
		if i%10 == 0 {
			query = "SELECT id, id AS n FROM range(1000) t(id)"
		}
		w.view(fmt.Sprint("v", i), query)
	}
	w.race()
	w.agree("v9")
}

const orderColumns = "id BIGINT, customer INT, product INT, quantity INT, price DECIMAL(9, 2), state STRING, placed TIMESTAMP"

// orderSummaries are the views over the table silver.
var orderSummaries = [][2]string{
	{"daily", "SELECT region, CAST(placed AS DATE) AS day, sum(amount) AS revenue, count(*) AS n FROM {silver} GROUP BY ALL"},
	{"lifetime", "SELECT customer, sum(amount) AS revenue, max(placed) AS latest FROM {silver} GROUP BY ALL"},
	{"top", "SELECT product, sum(quantity) AS units FROM {silver} WHERE state <> 'void' GROUP BY ALL ORDER BY units DESC, product LIMIT 10"},
}

const ordersJoined = "SELECT o.*, c.region, o.quantity * o.price AS amount FROM STREAM {bronze} o JOIN {customers} c USING (customer)"

// orders streams CSV rows, joins them to 200,000 customers under two expectations, and keeps three aggregates. land adds more rows.
func (w *workload) orders(total int) (land func(count int)) {
	rows := 0
	land = func(count int) {
		w.generate(fmt.Sprintf("orders/%d.csv", rows), `SELECT i AS id, hash(i, 1) %% 200000 AS customer, hash(i, 2) %% 10000 AS product, hash(i, 3) %% 100 AS quantity,
			(hash(i, 4) %% 50000 / 100)::DECIMAL(9, 2) AS price, ['new', 'sent', 'back', 'void'][1 + (hash(i, 5) %% 4)::INT] AS state,
			TIMESTAMP '2026-01-01' + to_seconds(3 * i) AS placed FROM range(%d, %d) t(i)`, rows, rows+count)
		rows += count
	}
	for rows < total {
		land(min(500_000, total))
	}
	w.generate("customers.csv", "SELECT i AS customer, 'customer ' || i AS name, 'region ' || hash(i) %% 50 AS region FROM range(200000) t(i)")
	w.table("STREAMING TABLE", "bronze", "", "SELECT * FROM STREAM read_files('orders', format => 'csv', header => true, schema => '"+orderColumns+"')",
		"FROM read_csv('orders/*.csv', header = true, auto_detect = false, columns = struct_pack(id := 'BIGINT', customer := 'INT', product := 'INT', "+
			"quantity := 'INT', price := 'DECIMAL(9, 2)', state := 'VARCHAR', placed := 'TIMESTAMP'))")
	w.table("MATERIALIZED VIEW", "customers", "", "SELECT * FROM read_files('customers.csv')", "FROM 'customers.csv'")
	w.table("STREAMING TABLE", "silver", "(CONSTRAINT ordered EXPECT (quantity > 0) ON VIOLATION DROP ROW, CONSTRAINT priced EXPECT (price > 0))", ordersJoined, ordersJoined+" WHERE quantity > 0")
	for _, view := range orderSummaries {
		w.view(view[0], view[1])
	}
	return land
}

// BenchmarkWorkloadOrders has 10 million rows.
func BenchmarkWorkloadOrders(b *testing.B) {
	w := newWorkload(b)
	land := w.orders(scaled(10_000_000))
	w.race()
	w.again("plus-1%", func(int) { land(scaled(100_000)) })
	w.agree("daily", "lifetime", "top")
}

// BenchmarkWorkloadHistory applies 5 million changes to a million keys as SCD type 2.
func BenchmarkWorkloadHistory(b *testing.B) {
	w := newWorkload(b)
	w.generate("events/0.parquet", "SELECT (hash(i) %% %d)::BIGINT AS id, 'value ' || i AS v, i AS seq, hash(i, 1) %% 20 = 0 AS gone FROM range(%d) t(i)", scaled(1_000_000), scaled(5_000_000))
	w.pipeline.WriteString(`CREATE STREAMING TABLE history; APPLY CHANGES INTO history FROM STREAM read_files('events', format => 'parquet')
		KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2`)
	w.plainTable("history", "SELECT id, v, seq, lead(seq) OVER (PARTITION BY id ORDER BY seq) FROM 'events/*.parquet' QUALIFY NOT gone")
	w.race()
	w.agree("history")
}
