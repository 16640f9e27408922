// Command babynames-go is the Delta Live Tables tutorial in Go: download a CSV file, check it, and rank the names of one year.
package main

import (
	"context"
	"strings"
	"unicode"

	"github.com/millrace-data/millrace/dlt"
)

func main() { dlt.Main(declare) }

func declare(p *dlt.Pipeline) {
	url := p.Conf("url", "")
	dlt.Source(p, "published_names", func(ctx context.Context, yield func(babyName) error) error {
		return download(ctx, url, yield)
	})
	p.Func("capitalized", capitalized)

	p.MaterializedView("baby_names_raw", dlt.Read("published_names")).
		Comment("One row for each year, name and county, as published.")

	p.MaterializedView("baby_names_prepared", dlt.Read("baby_names_raw").
		Rename("year", "year_of_birth").
		WithColumn("first_name", "capitalized(first_name)").
		Select("year_of_birth", "first_name", "count")).
		Expect("valid_first_name", "first_name IS NOT NULL").
		ExpectOrFail("valid_count", func(row struct{ Count int }) bool { return row.Count > 0 })

	p.MaterializedView("top_baby_names", dlt.Read("baby_names_prepared").
		Where("year_of_birth = ${year}").
		GroupBy("first_name").Agg("sum(count) AS total_count").
		OrderBy("total_count DESC", "first_name").
		Limit(10))
}

// capitalized makes Mary-Jane of MARY-JANE, which SQL's initcap does not.
func capitalized(name string) string {
	startsWord := true
	return strings.Map(func(letter rune) rune {
		if !startsWord {
			letter = unicode.ToLower(letter)
		} else {
			letter = unicode.ToTitle(letter)
		}
		startsWord = !unicode.IsLetter(letter)
		return letter
	}, name)
}
