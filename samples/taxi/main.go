// Taxi counts the pickups of each minute in a stream of taxi rides.
package main

import (
	"embed"

	"github.com/millrace-data/millrace/samples/internal/demo"
)

//go:embed *.yml *.sql *.jsonl
var files embed.FS

func main() { demo.Main(files, "pickups") }
