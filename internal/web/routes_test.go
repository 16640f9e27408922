package web

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheManualHasEveryRouteAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../../docs/web.md")
	if err != nil {
		t.Fatal(err)
	}
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ [/…][^`]*)` \\|").FindAllStringSubmatch(string(manual), -1) {
		documented = append(documented, strings.Replace(row[1], "…", "/api/pipelines/{id}", 1))
	}
	slices.Sort(documented)
	if served := slices.Sorted(maps.Keys(new(Server).api())); !slices.Equal(documented, served) {
		t.Errorf("docs/web.md has\n%s\n\nand the server has\n%s", strings.Join(documented, "\n"), strings.Join(served, "\n"))
	}
}
