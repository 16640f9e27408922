package syntax_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/syntax"
)

var update = flag.Bool("update", false, "rewrite the results in testdata/*.txt")

// A fixture is one case of a file in testdata:
//
//	=== title [file=NAME] [lenient]
//	the text of a source file
//	---
//	its statements as Format prints them, and then its errors
type fixture struct{ title, text, want string }

var (
	fixturePattern = regexp.MustCompile(`(?s)\A([^\n]*)\n(.*?)\n---\n(.*)\z`)
	fileName       = regexp.MustCompile(`\[file=(.*?)\]`)
)

var parameters = map[string]string{
	"catalog": "main", "layer": "bronze", "scale_factor": "10", "datasets.path": "dbfs:/mnt/demo", "limit": "5", "broken": "1 +* hunter2",
}

func fixtureFiles(t testing.TB) map[string][]fixture {
	paths, err := filepath.Glob("testdata/*.txt")
	must(t, err)
	files := map[string][]fixture{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		for _, section := range strings.Split("\n"+string(text), "\n=== ")[1:] {
			parts := fixturePattern.FindStringSubmatch(section)
			if parts == nil {
				t.Fatalf("%s: this case has no line of three dashes:\n%s", path, section)
			}
			files[path] = append(files[path], fixture{parts[1], parts[2], parts[3]})
		}
	}
	return files
}

func (f fixture) source() *diag.Source {
	source := &diag.Source{Name: "test.sql", Text: f.text}
	if name := fileName.FindStringSubmatch(f.title); name != nil {
		source.Name = name[1]
	}
	return source
}

func (f fixture) result(t *testing.T) string {
	statements, err := syntax.ParseFile(f.source(), syntax.Parameters{Values: parameters, Lenient: strings.Contains(f.title, "[lenient]")})
	var out strings.Builder
	for _, statement := range statements {
		checkStatement(t, statement)
		fmt.Fprintln(&out, syntax.Format(statement))
	}
	for _, d := range diag.From(err) {
		fmt.Fprintf(&out, "! %s «%s» %s\n", d.Code, d.Span.Text(), strings.TrimPrefix(d.Error(), f.source().Name+":"))
	}
	return out.String()
}

func TestFixtures(t *testing.T) {
	for path, fixtures := range fixtureFiles(t) {
		var sections []string
		for _, f := range fixtures {
			t.Run(filepath.Base(path)+"/"+f.title, func(t *testing.T) {
				got := f.result(t)
				sections = append(sections, "=== "+f.title+"\n"+f.text+"\n---\n"+got)
				if diff := cmp.Diff(f.want, got); diff != "" && !*update {
					t.Errorf("(-want +got)\n%s", diff)
				}
			})
		}
		if *update && len(sections) == len(fixtures) {
			must(t, os.WriteFile(path, []byte(strings.Join(sections, "\n")), 0o644))
		}
	}
}

// Editors on Windows add a byte-order mark and carriage returns, and may save as UTF-16.
func TestEncodingsAndLineEndsChangeNothing(t *testing.T) {
	for _, fixtures := range fixtureFiles(t) {
		for _, f := range fixtures {
			want, windows := f.result(t), strings.ReplaceAll(f.text, "\n", "\r\n")
			utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
			must(t, err)
			for _, f.text = range []string{"\ufeff" + windows, utf16} {
				if diff := cmp.Diff(want, strings.ReplaceAll(f.result(t), "\r\n", "\n")); diff != "" {
					t.Errorf("%s: (-want +got)\n%s", f.title, diff)
				}
			}
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
