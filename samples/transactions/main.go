// Transactions joins a stream of sales to a table of regions, and sums them by 15-second windows.
package main

import "github.com/millrace-data/millrace/samples/internal/demo"

func main() { demo.Main("sales_by_region") }
