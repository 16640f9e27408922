package javatime

import (
	"fmt"
	"strconv"
	"time"

	"github.com/millrace-data/millrace/internal/diag"
)

// Formatter prints instants by a pattern, in one zone. It is safe for concurrent use.
type Formatter struct {
	elements []element
	zone     *time.Location
	// era makes years count from 1 in both directions.
	era bool
}

// NewFormatter compiles a pattern. Its error is a diagnostic with no position.
func NewFormatter(pattern string, zone *time.Location) (*Formatter, error) {
	return newFormatter(pattern, zone, false)
}

func newFormatter(pattern string, zone *time.Location, legacy bool) (*Formatter, error) {
	elements, err := compile(pattern, false, legacy)
	if err != nil {
		return nil, err
	}
	if _, known := namesOf(zone); !known && uses(elements, "z") {
		return nil, diag.Errorf(diag.Span{}, diag.Unsupported, "the pattern letter z is not supported in the zone %s", zone).
			WithHint("write VV for the zone's id, or XXX for its offset")
	}
	return &Formatter{elements, zone, uses(elements, "G")}, nil
}

// Format prints an instant, given in microseconds since the epoch.
func (f *Formatter) Format(micros int64) string {
	return string(f.appendAll(make([]byte, 0, 32), f.elements, time.UnixMicro(micros).In(f.zone)))
}

func (f *Formatter) appendAll(out []byte, elements []element, t time.Time) []byte {
	for _, e := range elements {
		if e.simple {
			out = e.appendSimple(out, t)
			continue
		}
		switch e.letter {
		case literal:
			out = append(out, e.text...)
		case optional:
			out = f.appendAll(out, e.section, t)
		case 'y':
			out = f.appendYear(out, e.count, t.Year())
		case 'S':
			out = appendPadded(out, t.Nanosecond(), 9)[:len(out)+e.count]
		case 'V':
			out = append(out, f.zone.String()...)
		case 'z':
			names, _ := namesOf(f.zone)
			out = append(out, names.pick(t.IsDST(), e.count == 4)...)
		case 'O', 'X', 'x', 'Z':
			_, seconds := t.Zone()
			out = append(out, e.offsetStyle().format(seconds)...)
		default:
			out = e.appendField(out, t)
		}
	}
	return out
}

func (f *Formatter) appendYear(out []byte, count, year int) []byte {
	if f.era && year <= 0 {
		year = 1 - year
	}
	digits := max(year, -year)
	switch {
	case count == 2:
		digits %= 100
	case year < 0:
		out = append(out, '-')
	case count >= 4 && len(strconv.Itoa(year)) > count:
		out = append(out, '+')
	}
	return appendPadded(out, digits, count)
}

func (e element) appendField(out []byte, t time.Time) []byte {
	value := fieldOf(t, e.letter)
	if least, _ := e.widths(); least > 0 {
		return appendPadded(out, value, least)
	}
	words, first := e.names()
	return append(out, words[value-first]...)
}

func fieldOf(t time.Time, letter byte) int {
	switch letter {
	case 'G':
		return min(max(t.Year(), 0), 1)
	case 'Q', 'q':
		return (int(t.Month()) + 2) / 3
	case 'M', 'L':
		return int(t.Month())
	case 'D':
		return t.YearDay()
	case 'd':
		return t.Day()
	case 'E':
		return int(t.Weekday())
	case 'F':
		return (t.Day()-1)%7 + 1
	case 'a':
		return t.Hour() / 12
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	default:
		return t.Second()
	}
}

func appendPadded(out []byte, value, width int) []byte {
	return fmt.Appendf(out, "%0*d", width, value)
}
