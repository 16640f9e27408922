package semistruct

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/types"
)

// scalarDecoder returns a function that yields nil for a value that does not fit t.
func (o *Options) scalarDecoder(t types.Type) func(s *scanner) types.Value {
	switch t.Kind {
	case types.KindString:
		return func(s *scanner) types.Value { return valueIf(s.content()) }
	case types.KindVariant:
		return func(s *scanner) types.Value { return valueIf(s.variant()) }
	}
	fromLiteral, fromString := literalDecoder(t), o.stringDecoder(t)
	return func(s *scanner) types.Value {
		if s.token != stringValue {
			return fromLiteral(s)
		}
		if fromString != nil {
			if text, ok := s.string(); ok {
				return fromString(text)
			}
		}
		return nil
	}
}

func valueIf[T any](value T, ok bool) types.Value {
	if !ok {
		return nil
	}
	return value
}

func literalDecoder(t types.Type) func(s *scanner) types.Value {
	readDecimal := castReader(t, nil)
	return func(s *scanner) types.Value {
		isNumber := s.token == integerValue || s.token == floatValue
		switch {
		case s.token == booleanValue && t.Kind == types.KindBoolean:
			return s.literal() == "true"
		case s.token == integerValue && t.IsFloating() && plainInteger(s.literal()) == "0":
			return 0.0
		case isNumber && t.IsFloating():
			return s.float(convert.Bits(t))
		case isNumber && t.Kind == types.KindDecimal:
			return readDecimal(s.literal())
		case s.token == integerValue:
			return decodeInteger(s.literal(), t)
		default:
			return nil
		}
	}
}

func decodeInteger(text string, t types.Type) types.Value {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return nil
	case t.Kind == types.KindTimestamp:
		return n * microsPerSecond
	case t.Kind == types.KindTinyInt:
		// Spark's reader takes an unsigned byte too.
		return valueIf(int64(int8(n)), math.MinInt8 <= n && n <= math.MaxUint8)
	default:
		return valueIf(n, t.IsIntegral() && convert.Wrap(n, convert.Bits(t)) == n)
	}
}

// stringDecoder returns nil for a type that no JSON string fits.
func (o *Options) stringDecoder(t types.Type) textReader {
	switch {
	case t.IsFloating() && o.leniency().NonNumbers:
		return func(text string) types.Value {
			value, err := strconv.ParseFloat(nonNumbers[text], 64)
			return valueIf(value, err == nil)
		}
	case t.Kind == types.KindDecimal:
		return decimalReader(t)
	case t.Kind == types.KindBinary:
		return func(text string) types.Value {
			value, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
			return valueIf(value, err == nil)
		}
	case t.Kind == types.KindDate:
		return o.dateDecoder()
	case t.IsDatetime():
		return o.timeReader(t)
	case t.IsInterval():
		return castReader(t, o.zone)
	default:
		return nil
	}
}

// dateDecoder also takes a count of days in quotes, which is how Spark 1.5 wrote a date.
func (o *Options) dateDecoder() textReader {
	read := o.timeReader(types.Date)
	if o.hasPattern(types.Date) {
		return read
	}
	return func(text string) types.Value {
		if value := read(text); value != nil {
			return value
		}
		days, err := strconv.ParseInt(text, 10, 32)
		return valueIf(days, err == nil)
	}
}

// hasPattern reports whether an option says how values of a date or timestamp type are spelled.
func (o *Options) hasPattern(t types.Type) bool {
	_, ok := o.lookup(timeOptions[t.Kind].name)
	return ok
}
