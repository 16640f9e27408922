// Taxi counts the pickups of each minute in a stream of taxi rides.
package main

import "github.com/millrace-data/millrace/samples/internal/demo"

func main() { demo.Main("pickups") }
