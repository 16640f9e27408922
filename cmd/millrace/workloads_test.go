package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

var workloads = []struct {
	name  string
	build func(*workload)
	// results are the tables that every side must agree on.
	results []string
}{
	{"Small", smallWorkload, []string{"top"}},
	{"Wide", wideWorkload, []string{"v9"}},
	{"Orders", func(w *workload) { w.orders(scaled(10_000_000)) }, orderResults},
	{"History", historyWorkload, []string{"history"}},
}

var orderResults = []string{"daily", "lifetime", "top"}

// BenchmarkWorkloads is `task bench`.
func BenchmarkWorkloads(b *testing.B) {
	var rival *sparkPipelines
	if os.Getenv("MILLRACE_ORACLES") != "" {
		rival = startSparkPipelines(b)
	}
	var bars []chartGroup
	for _, each := range workloads {
		b.Run(each.name, func(b *testing.B) {
			w := newWorkload(b)
			each.build(w)
			w.race()
			if rival != nil {
				w.sparks = rival.run(w, each.results)
				w.ReportMetric(w.sparks, "s/spark-pipelines")
				w.ReportMetric(w.ours/w.sparks, "first/spark-pipelines")
			}
			if w.grow != nil {
				w.again("plus-1%", func(int) { w.grow() })
			}
			w.agree(each.results...)
			bars = append(bars, chartGroup{each.name, w.timings})
		})
	}
	if *chartFile != "" {
		writeFile(b, *chartFile, drawChart(bars))
	}
}

// smallWorkload is three views over a CSV file of 100,000 rows, where starting up is most of the work.
func smallWorkload(w *workload) {
	w.generate("names.csv", "SELECT 2007 + i %% 17 AS year, 'name' || hash(i) %% 2000 AS name, 'county' || i %% 61 AS county, 5 + hash(i, 1) %% 200 AS births FROM range(%d) t(i)", scaled(100_000))
	w.csvTable(sparkCSV{table: "raw", path: "names.csv", schema: "year INT, name STRING, county STRING, births INT"},
		"SELECT year, name, county, births FROM read_files('names.csv')", "FROM 'names.csv'")
	const checked = "SELECT year, name, births FROM {raw}"
	w.table("MATERIALIZED VIEW", "checked", "(CONSTRAINT born EXPECT (births > 0) ON VIOLATION FAIL UPDATE)", checked, checked)
	w.view("top", "SELECT name, sum(births) AS total FROM {checked} WHERE year = 2021 GROUP BY name ORDER BY total DESC, name LIMIT 10")
}

// wideWorkload is 200 views of 1,000 rows, in chains of ten.
func wideWorkload(w *workload) {
	for i := range scaled(200) {
		query := fmt.Sprintf("SELECT id, n + 1 AS n FROM {v%d} WHERE id >= %d", i-1, i%10)
		if i%10 == 0 {
			query = "SELECT id, id AS n FROM range(1000) t(id)"
		}
		w.view(fmt.Sprint("v", i), query)
	}
}

const orderColumns = "id BIGINT, customer INT, product INT, quantity INT, price DECIMAL(9, 2), state STRING, placed TIMESTAMP"

const ordersJoined = "SELECT o.*, c.region, o.quantity * o.price AS amount FROM STREAM {bronze} o JOIN {customers} c USING (customer)"

// orders streams CSV rows, joins them to 200,000 customers under two expectations, and keeps three aggregates.
func (w *workload) orders(total int) {
	rows := 0
	land := func(count int) {
		w.generate(fmt.Sprintf("orders/%d.csv", rows), `SELECT i AS id, hash(i, 1) %% 200000 AS customer, hash(i, 2) %% 10000 AS product, hash(i, 3) %% 100 AS quantity,
			(hash(i, 4) %% 50000 / 100)::DECIMAL(9, 2) AS price, ['new', 'sent', 'back', 'void'][1 + (hash(i, 5) %% 4)::INT] AS state,
			TIMESTAMP '2026-01-01' + to_seconds(3 * i) AS placed FROM range(%d, %d) t(i)`, rows, rows+count)
		rows += count
	}
	for rows < total {
		land(min(500_000, total))
	}
	w.generate("customers.csv", "SELECT i AS customer, 'customer ' || i AS name, 'region ' || hash(i) %% 50 AS region FROM range(200000) t(i)")
	w.csvTable(sparkCSV{table: "bronze", path: "orders", schema: orderColumns, streaming: true},
		"SELECT * FROM STREAM read_files('orders', format => 'csv', header => true, schema => '"+orderColumns+"')",
		"FROM read_csv('orders/*.csv', header = true, auto_detect = false, columns = struct_pack(id := 'BIGINT', customer := 'INT', product := 'INT', "+
			"quantity := 'INT', price := 'DECIMAL(9, 2)', state := 'VARCHAR', placed := 'TIMESTAMP'))")
	w.csvTable(sparkCSV{table: "customers", path: "customers.csv", schema: "customer INT, name STRING, region STRING"},
		"SELECT * FROM read_files('customers.csv')", "FROM 'customers.csv'")
	w.table("STREAMING TABLE", "silver", "(CONSTRAINT ordered EXPECT (quantity > 0) ON VIOLATION DROP ROW, CONSTRAINT priced EXPECT (price > 0))", ordersJoined, ordersJoined+" WHERE quantity > 0")
	w.view("daily", "SELECT region, CAST(placed AS DATE) AS day, sum(amount) AS revenue, count(*) AS n FROM {silver} GROUP BY ALL")
	w.view("lifetime", "SELECT customer, sum(amount) AS revenue, max(placed) AS latest FROM {silver} GROUP BY ALL")
	w.view("top", "SELECT product, sum(quantity) AS units FROM {silver} WHERE state <> 'void' GROUP BY ALL ORDER BY units DESC, product LIMIT 10")
	w.grow = func() { land(total / 100) }
}

// historyWorkload applies 5 million changes to a million keys as SCD type 2. The others have no CDC, and get one window function.
func historyWorkload(w *workload) {
	w.generate("events/0.parquet", "SELECT (hash(i) %% %d)::BIGINT AS id, 'value ' || i AS v, i AS seq, hash(i, 1) %% 20 = 0 AS gone FROM range(%d) t(i)", scaled(1_000_000), scaled(5_000_000))
	w.pipeline.WriteString(`CREATE STREAMING TABLE history; APPLY CHANGES INTO history FROM STREAM read_files('events', format => 'parquet')
		KEYS (id) APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS id, v STORED AS SCD TYPE 2`)
	w.plainTable("history", "SELECT id, v, seq, lead(seq) OVER (PARTITION BY id ORDER BY seq) FROM 'events/*.parquet' QUALIFY NOT gone")
	w.spark.sql = "CREATE MATERIALIZED VIEW history AS SELECT id, v, seq, ended FROM (SELECT *, lead(seq) OVER (PARTITION BY id ORDER BY seq) AS ended FROM parquet.`" +
		filepath.Join(w.dir, "events") + "`) WHERE NOT gone;"
}
