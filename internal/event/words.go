package event

import "github.com/dustin/go-humanize"

// Plural returns a count with its noun: "1 row", "12,000 rows".
func Plural(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return humanize.Comma(count) + " " + noun
}
