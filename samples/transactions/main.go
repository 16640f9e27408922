// Transactions joins a stream of sales to a table of regions, and sums them by 15-second windows.
package main

import (
	"embed"

	"github.com/millrace-data/millrace/samples/internal/demo"
)

//go:embed *.yml *.sql *.jsonl *.csv
var files embed.FS

func main() { demo.Main(files, "sales_by_region") }
