package library_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/library"
)

var update = flag.Bool("update", false, "rewrite docs/functions.md")

const (
	referencePath  = "../../../docs/functions.md"
	rewriteCommand = "go test ./internal/sql/library -run TestReference -update"
	introduction   = `# Functions

These functions and operators give the values, types, column names and errors of Apache Spark 4.1, except where this page
says otherwise. Names ignore letter case, and brackets mark optional arguments.

` + "Some calls belong to the query around them and have no line below: `cast`, `try_cast`, `grouping`, `grouping_id`, `window`,\n" +
		"`session_window`, `window_time`, `secret`, `try_secret`, `input_file_name`, `monotonically_increasing_id` and table functions.\n" +
		"`duckdb.name(…)` calls one of DuckDB's own functions. Any other name is an error before anything runs.\n"
)

func TestReferenceIsCurrent(t *testing.T) {
	want := reference(library.Families())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(referencePath); err != nil || string(got) != want {
		t.Errorf("docs/functions.md is missing or stale; run: %s", rewriteCommand)
	}
}

func TestEntriesAreDocumentedAndDistinct(t *testing.T) {
	families := map[string]string{}
	for _, family := range library.Families() {
		for _, entry := range family.Entries {
			if !strings.HasSuffix(entry.Doc, ".") {
				t.Errorf("%s needs a sentence as its Doc", entry.Names[0])
			}
			for _, name := range entry.Names {
				if other, taken := families[name]; taken {
					t.Errorf("%s is in both %q and %q", name, other, family.Title)
				}
				families[name] = family.Title
			}
		}
	}
}

func reference(families []library.Family) string {
	var page strings.Builder
	fmt.Fprintf(&page, "<!-- Generated from internal/sql/library by: %s -->\n\n%s\n", rewriteCommand, introduction)
	for _, family := range families {
		fmt.Fprintf(&page, "- [%s](#%s)\n", family.Title, anchor(family.Title))
	}
	for _, family := range families {
		fmt.Fprintf(&page, "\n## %s\n\n", family.Title)
		if family.Notes != "" {
			fmt.Fprintf(&page, "%s\n\n", family.Notes)
		}
		page.WriteString("| Function | Result |\n|---|---|\n")
		for _, entry := range family.Entries {
			fmt.Fprintf(&page, "| %s | %s |\n", cell(spellings(entry)), cell(entry.Doc))
		}
	}
	return page.String()
}

var (
	identifier  = regexp.MustCompile(`^\w+$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

func spellings(entry function.Entry) string {
	text := "`" + entry.Names[0] + "(" + entry.Usage + ")`"
	if !identifier.MatchString(entry.Names[0]) {
		text = "`" + entry.Names[0] + "` on `" + entry.Usage + "`"
	}
	for _, alias := range entry.Names[1:] {
		text += ", `" + alias + "`"
	}
	return text
}

func anchor(title string) string {
	return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
