package javatime

import (
	"fmt"
	"strconv"
	"strings"
)

const maxOffset = 18 * 3600

// offsetStyle is one spelling of an offset from UTC.
type offsetStyle struct {
	prefix, zero, separator string
	// Of hours, minutes and seconds, the first least are always there, and up to most if they are not zero.
	least, most int
	// bareHour leaves out the hour's leading zero.
	bareHour bool
}

var isoOffset = offsetStyle{zero: "Z", separator: ":", least: 2, most: 3}

func (e element) offsetStyle() offsetStyle {
	switch {
	case e.letter == 'O' && e.count == 1:
		return offsetStyle{prefix: "GMT", separator: ":", least: 1, most: 3, bareHour: true}
	case e.letter == 'O', e.letter == 'Z' && e.count == 4:
		return offsetStyle{prefix: "GMT", separator: ":", least: 2, most: 3}
	case e.letter == 'Z' && e.count < 4:
		return offsetStyle{zero: "+0000", least: 2, most: 2}
	}
	style := [...]offsetStyle{
		{zero: "+00", least: 1, most: 2},
		{zero: "+0000", least: 2, most: 2},
		{zero: "+00:00", separator: ":", least: 2, most: 2},
		{zero: "+0000", least: 2, most: 3},
		{zero: "+00:00", separator: ":", least: 2, most: 3},
	}[e.count-1]
	if e.letter != 'x' {
		style.zero = "Z"
	}
	return style
}

func (s offsetStyle) format(seconds int) string {
	text := "+"
	if seconds < 0 {
		text, seconds = "-", -seconds
	}
	parts := []int{seconds / 3600, seconds / 60 % 60, seconds % 60}[:s.most]
	for len(parts) > 0 && parts[len(parts)-1] == 0 {
		parts = parts[:len(parts)-1]
	}
	if len(parts) == 0 {
		return s.prefix + s.zero
	}
	for i, part := range parts[:max(len(parts), s.least)] {
		switch {
		case i > 0:
			text += fmt.Sprintf("%s%02d", s.separator, part)
		case s.bareHour:
			text += strconv.Itoa(part)
		default:
			text += fmt.Sprintf("%02d", part)
		}
	}
	return s.prefix + text
}

// parse reads an offset from the start of text, and returns it in seconds.
func (s offsetStyle) parse(text string) (seconds int, rest string, ok bool) {
	if text, ok = cutFold(text, s.prefix); !ok {
		return 0, "", false
	}
	if rest, ok = cutFold(text, s.zero); ok && s.zero != "" {
		return 0, rest, true
	}
	if text == "" || text[0] != '+' && text[0] != '-' {
		return 0, text, s.zero == ""
	}
	rest = text[1:]
	for i, unit := range []int{3600, 60, 1}[:s.most] {
		part, after, found := s.cutPart(rest, i)
		if !found && i < s.least {
			return 0, "", false
		}
		if !found {
			break
		}
		seconds, rest = seconds+part*unit, after
	}
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, true
}

func (s offsetStyle) cutPart(text string, index int) (part int, rest string, ok bool) {
	if index > 0 {
		if text, ok = strings.CutPrefix(text, s.separator); !ok {
			return 0, "", false
		}
	}
	width := countDigits(text, 2)
	part, err := strconv.Atoi(text[:width])
	return part, text[width:], err == nil && part < 60 && (width == 2 || index == 0 && s.bareHour)
}

// countDigits counts the digits at the start of text, up to most.
func countDigits(text string, most int) int {
	n := 0
	for n < min(most, len(text)) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return n
}

// cutFold is strings.CutPrefix in any letter case.
func cutFold(text, prefix string) (rest string, ok bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}
