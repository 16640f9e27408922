// Command millrace runs declarative data pipelines.
package main

import "github.com/millrace-data/millrace/internal/cli"

func main() { cli.Main(nil) }
