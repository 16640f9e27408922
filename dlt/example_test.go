package dlt_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/dlt"
)

// open returns a runtime in a temporary storage, and the function that removes both.
func open(declare func(*dlt.Pipeline)) (*dlt.Runtime, func()) {
	storage := must(os.MkdirTemp("", "example"))
	r := must(dlt.Open(declare, dlt.Options{Storage: storage}))
	return r, func() { _, _ = r.Close(), os.RemoveAll(storage) }
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	r, remove := open(func(p *dlt.Pipeline) {
		p.MaterializedView("orders", dlt.SQL(`FROM VALUES ('tea', 3), ('tea', 2), ('cocoa', 0), ('coffee', 1) AS t(product, quantity)`)).
			ExpectOrDrop("has_quantity", "quantity > 0")
		p.MaterializedView("best_sellers", dlt.Read("orders").GroupBy("product").Agg("sum(quantity) AS units"))
	})
	defer remove()
	ctx := context.Background()

	for _, flow := range must(r.Update(ctx, dlt.Update{})).Flows {
		fmt.Println(flow.Dataset, flow.Status, flow.RowsWritten, flow.Violations)
	}
	type seller struct {
		Product string
		Units   int
	}
	fmt.Println(must(dlt.Query[seller](ctx, r, "SELECT * FROM best_sellers ORDER BY units DESC")))
	// Output:
	// orders COMPLETED 3 map[has_quantity:1]
	// best_sellers COMPLETED 2 map[]
	// [{tea 5} {coffee 1}]
}

// Ordinary loops and functions generate datasets.
func Example_loop() {
	r, remove := open(func(p *dlt.Pipeline) {
		p.View("sales", dlt.SQL(`FROM VALUES ('eu', 10), ('us', 20), ('eu', 5) AS t(region, amount)`))
		for region := range strings.SplitSeq(p.Conf("regions", "eu,us"), ",") {
			p.MaterializedView(dlt.Name("sales_"+region), dlt.Read("sales").Where("region = "+dlt.Quote(region)))
		}
	})
	defer remove()

	for _, flow := range must(r.Update(context.Background(), dlt.Update{})).Flows {
		fmt.Println(flow.Dataset, flow.RowsWritten)
	}
	// Output:
	// sales_eu 2
	// sales_us 1
}

func ExamplePipeline_Func() {
	r, remove := open(func(p *dlt.Pipeline) {
		p.Func("words", strings.Fields)
		p.MaterializedView("word_counts", dlt.SQL(`SELECT 'to be or not to be' AS line`).
			Select("explode(words(line)) AS word").
			GroupBy("word").Agg("count(*) AS n")).
			ExpectOrDrop("repeated", func(row struct{ N int }) bool { return row.N > 1 })
	})
	defer remove()
	ctx := context.Background()

	must(r.Update(ctx, dlt.Update{}))
	fmt.Println(must(dlt.Query[string](ctx, r, "SELECT word FROM word_counts ORDER BY word")))
	// Output: [be to]
}

func ExampleSource() {
	type rate struct {
		Currency string
		PerEuro  float64
	}
	r, remove := open(func(p *dlt.Pipeline) {
		dlt.Source(p, "published_rates", func(_ context.Context, yield func(rate) error) error {
			return yield(rate{"NOK", 11.5})
		})
		p.MaterializedView("rates", dlt.Read("published_rates").Where("per_euro > 0"))
	})
	defer remove()

	for range 2 {
		fmt.Println(must(r.Update(context.Background(), dlt.Update{})).Flows[0].Technique)
	}
	// Output:
	// full
	// no_op
}

func ExampleStreamSource() {
	type ticket struct {
		ID      int
		Status  string
		Version int
	}
	changes := []ticket{{1, "open", 1}, {2, "open", 2}}
	r, remove := open(func(p *dlt.Pipeline) {
		dlt.StreamSource(p, "ticket_changes", func(_ context.Context, cursor string, yield func(ticket) error) (string, error) {
			taken, _ := strconv.Atoi(cursor)
			for _, change := range changes[taken:] {
				if err := yield(change); err != nil {
					return "", err
				}
			}
			return strconv.Itoa(len(changes)), nil
		})
		p.Target("tickets")
		p.ApplyChanges("follow_tickets", "tickets", dlt.ReadStream("ticket_changes"),
			dlt.Changes{Keys: []string{"id"}, SequenceBy: "version", DeleteWhen: "status = 'deleted'"})
	})
	defer remove()
	ctx := context.Background()

	must(r.Update(ctx, dlt.Update{}))
	changes = append(changes, ticket{1, "closed", 3}, ticket{2, "deleted", 4})
	must(r.Update(ctx, dlt.Update{}))
	fmt.Println(must(dlt.Query[ticket](ctx, r, "SELECT * FROM tickets")))
	// Output: [{1 closed 3}]
}

func ExampleRuntime_Update() {
	r, remove := open(func(p *dlt.Pipeline) { p.MaterializedView("numbers", dlt.Read("range(3)")) })
	defer remove()

	must(r.Update(context.Background(), dlt.Update{OnEvent: func(e dlt.Event) {
		if e.Flow != nil && e.Flow.Status == "COMPLETED" {
			fmt.Println(e.Flow.Dataset, "has", e.Flow.RowsWritten, "rows")
		}
	}}))
	// Output: numbers has 3 rows
}

func ExampleRows() {
	r, remove := open(nil)
	defer remove()

	type row struct {
		ID     int
		Halved *float64
		Tags   []string
	}
	for row, err := range dlt.Rows[row](context.Background(), r, "SELECT id, nullif(id, 0) / 2 AS halved, array('a') AS tags FROM range(2)") {
		fmt.Println(row.ID, row.Halved == nil, row.Tags, err)
	}
	// Output:
	// 0 true [a] <nil>
	// 1 false [a] <nil>
}
