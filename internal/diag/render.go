package diag

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// excerptReach is how many characters of a long line show on each side of the fault.
const excerptReach = 80

// Render returns the diagnostic as a terminal shows it: position and message,
// the source line with the fault underlined, then notes and the hint.
func (d *Diagnostic) Render() string {
	var out strings.Builder
	if !d.Span.IsZero() {
		out.WriteString(d.Span.String() + ": ")
	}
	out.WriteString("error: " + d.Message)
	if d.Code != "" {
		fmt.Fprintf(&out, " [%s]", d.Code)
	}
	out.WriteByte('\n')
	if !d.Span.IsZero() {
		out.WriteString(d.Span.excerpt())
	}
	for _, note := range d.Notes {
		out.WriteString("  " + strings.ReplaceAll(note, "\n", "\n  ") + "\n")
	}
	if d.Hint != "" {
		out.WriteString("  hint: " + d.Hint + "\n")
	}
	return Printable(out.String())
}

func (s Span) excerpt() string {
	text := s.Source.Text
	before := []rune(text[s.lineStart():s.Start])
	restOfLine, _, _ := strings.Cut(text[s.Start:], "\n")
	after := []rune(strings.TrimRight(restOfLine, "\r"))
	if len(before) > excerptReach {
		before = append([]rune("…"), before[len(before)-excerptReach:]...)
	}
	if len(after) > excerptReach {
		after = append(after[:excerptReach], '…')
	}
	line, _ := s.Position()
	gutter := fmt.Sprintf("  %d | ", line)
	underline := max(1, min(utf8.RuneCountInString(s.Text()), len(after)))
	return gutter + strings.ReplaceAll(string(before)+string(after), "\t", " ") + "\n" +
		strings.Repeat(" ", len(gutter)-2) + "| " + strings.Repeat(" ", len(before)) + strings.Repeat("^", underline) + "\n"
}

// Printable replaces control characters other than line feeds and tabs, so
// that users' text cannot drive the terminal that shows it.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
