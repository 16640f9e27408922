package javaregex

import (
	"fmt"
	"strings"
	"unicode"
)

// end is what the scanner reads past the last character.
const end rune = -1

type flags struct {
	ignoreCase, unicodeCase, unicodeClasses, multiline, dotAll, comments bool
}

type scanner struct {
	text []rune
	at   int
	flags
}

// unquoted replaces each \Q…\E with escapes of its characters.
func unquoted(source string) string {
	var out strings.Builder
	for {
		before, escape, found := strings.Cut(source, `\`)
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(escape, "Q"):
			var quoted string
			quoted, source, _ = strings.Cut(escape[1:], `\E`)
			for _, r := range quoted {
				fmt.Fprintf(&out, `\x{%x}`, r)
			}
		default:
			taken := min(1, len(escape))
			out.WriteString(`\` + escape[:taken])
			source = escape[taken:]
		}
	}
}

// peekRaw sees white space and comments too.
func (s *scanner) peekRaw(ahead int) rune {
	if s.at+ahead >= len(s.text) {
		return end
	}
	return s.text[s.at+ahead]
}

func (s *scanner) nextRaw() rune {
	r := s.peekRaw(0)
	s.at++
	return r
}

func (s *scanner) peek() rune {
	for s.comments && (asciiSpaces.contains(s.peekRaw(0)) || s.peekRaw(0) == '#') {
		if s.nextRaw() == '#' {
			s.takeWhile(func(r rune) bool { return !strings.ContainsRune(LineBreaks, r) })
		}
	}
	return s.peekRaw(0)
}

func (s *scanner) next() rune {
	s.peek()
	return s.nextRaw()
}

// take moves past prefix, which is ASCII, if that comes next.
func (s *scanner) take(prefix string) bool {
	s.peek()
	for i, r := range prefix {
		if s.peekRaw(i) != r {
			return false
		}
	}
	s.at += len(prefix)
	return true
}

func (s *scanner) takeWhile(wanted func(rune) bool) string {
	return s.takeUpTo(len(s.text), wanted)
}

func (s *scanner) takeUpTo(most int, wanted func(rune) bool) string {
	var taken []rune
	for len(taken) < most && s.peekRaw(0) != end && wanted(s.peekRaw(0)) {
		taken = append(taken, s.nextRaw())
	}
	return string(taken)
}

func isHexDigit(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) }
