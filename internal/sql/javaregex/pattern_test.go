package javaregex_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/javaregex"
)

// Spark judges what patterns mean, in package conformance. These tests hold the two matchers to each other.

func patterns(depth int) *rapid.Generator[string] {
	atoms := rapid.SampledFrom([]string{
		"a", "b", "É", ".", `\s`, `\W`, "[^a]", "[a-c&&[^b]]", `\p{Lu}`, `\R`, "^", "$", `\b`, `\B`, `\z`, "(?i:B)", "(?iu:é)", "(?m:^)", "(?m:$)", "(?s:.)",
	})
	quantifiers := rapid.SampledFrom([]string{"", "", "", "?", "*", "+", "??", "*?", "+?", "{2}", "{1,2}"})
	return rapid.Custom(func(t *rapid.T) string {
		var pattern string
		for range rapid.IntRange(1, 3).Draw(t, "terms") {
			atom := atoms.Draw(t, "atom")
			if depth > 0 && rapid.Bool().Draw(t, "group") {
				atom = "(" + strings.Join(rapid.SliceOfN(patterns(depth-1), 1, 2).Draw(t, "choices"), "|") + ")"
			}
			pattern += atom + quantifiers.Draw(t, "quantifier")
		}
		return pattern
	})
}

func withinCaveats(text string, caveats javaregex.Caveat) bool {
	return caveats&javaregex.FinalLineBreak != 0 && strings.TrimRight(text, javaregex.LineBreaks) != text ||
		caveats&javaregex.Lines != 0 && (text == "" || strings.ContainsAny(text, javaregex.LineBreaks)) ||
		caveats&javaregex.NonASCII != 0 && len([]rune(text)) != len(text)
}

func TestRE2AgreesWithBacktrackingWhereItClaimsTo(t *testing.T) {
	texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aabbBéÉ \n\r")), 0, 6, -1), 20, 20)
	rapid.Check(t, func(t *rapid.T) {
		pattern, err := javaregex.Compile(patterns(2).Filter(func(source string) bool {
			pattern, err := javaregex.Compile(source)
			return err != nil || pattern.RE2 != ""
		}).Draw(t, "pattern"))
		if err != nil {
			t.Fatal(err)
		}
		re2, limit := regexp.MustCompile(pattern.RE2), -1
		if pattern.MatchesEmpty {
			limit = 1
		}
		group := rapid.IntRange(0, pattern.Groups).Draw(t, "group")
		for _, text := range texts.Draw(t, "texts") {
			var want []string
			for _, match := range re2.FindAllStringSubmatch(text, limit) {
				want = append(want, match[group])
			}
			got, err := pattern.Extract(text, group, limit)
			if !withinCaveats(text, pattern.Caveats) && (err != nil || !slices.Equal(got, want)) {
				t.Fatalf("in %q, backtracking finds %q (%v) and RE2 %q", text, got, err, want)
			}
		}
	})
}

func TestEverydayPatternsRunInRE2(t *testing.T) {
	for _, source := range []string{`^\d{5}(-\d{4})?$`, `[^\p{L}\p{N}]+`, `(?i)^[\w.+-]+@[\w-]+(\.[\w-]+)+$`, `\s*,\s*`, `(?<year>\d+)`} {
		if pattern, err := javaregex.Compile(source); err != nil || pattern.RE2 == "" {
			t.Errorf("%s has no translation (%v)", source, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for name, source := range map[string]string{
		"groups": strings.Repeat("(", 100_000), "classes": strings.Repeat("[", 100_000), "size": strings.Repeat(`\pL`, 10_000),
	} {
		if _, err := javaregex.Compile(source); err == nil || diag.From(err)[0].Code != diag.Limit {
			t.Errorf("%s: got %.100v, want a limit", name, err)
		}
	}
}

func TestRunawayBacktrackingStops(t *testing.T) {
	t.Parallel()
	pattern, err := javaregex.Compile(`^(a|aa)+\1(?!a)[^a!]`)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := pattern.Position(strings.Repeat("a", 90) + "!"); err == nil || diag.From(err)[0].Code != diag.Limit {
		t.Errorf("got %v, want a limit", err)
	}
}
