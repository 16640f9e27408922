package duckdb

import (
	"math/big"
	"time"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/millrace-data/millrace/internal/sql/ducksql"
	"github.com/millrace-data/millrace/internal/sql/types"
)

const secondsPerDay = 24 * 60 * 60

// fromDriver converts a value that DuckDB produced with the planned type t.
func fromDriver(cell any, t types.Type) types.Value {
	switch v := cell.(type) {
	case int8:
		return int64(v)
	case int16:
		return int64(v)
	case int32:
		return int64(v)
	case float32:
		return float64(v)
	case driver.Decimal:
		return v.Value
	case driver.Interval:
		return types.Calendar{Months: v.Months, Days: v.Days, Micros: v.Micros}
	case time.Time:
		if t.Kind == types.KindDate {
			return v.Unix() / secondsPerDay
		}
		return v.UnixMicro()
	case []any:
		elements := make([]types.Value, len(v))
		for i, element := range v {
			elements[i] = fromDriver(element, *t.Elem)
		}
		return elements
	case map[string]any:
		fields := make([]types.Value, len(t.Fields))
		for i, name := range ducksql.FieldNames(t) {
			fields[i] = fromDriver(v[name], t.Fields[i].Type)
		}
		return fields
	case driver.OrderedMap:
		values := v.Values()
		pairs := make([]types.Entry, len(values))
		for i, key := range v.Keys() {
			pairs[i] = types.Entry{Key: fromDriver(key, *t.Key), Value: fromDriver(values[i], *t.Elem)}
		}
		return pairs
	default:
		return cell
	}
}

// toDriver converts a callback's result of type t.
func toDriver(value types.Value, t types.Type) any {
	switch v := value.(type) {
	case int64:
		switch {
		case t.Kind == types.KindDate:
			return time.Unix(v*secondsPerDay, 0).UTC()
		case t.IsDatetime():
			return time.UnixMicro(v).UTC()
		}
	case *big.Int:
		return driver.Decimal{Width: uint8(t.Precision), Scale: uint8(t.Scale), Value: v}
	case types.Calendar:
		return driver.Interval{Months: v.Months, Days: v.Days, Micros: v.Micros}
	case []types.Entry:
		var pairs driver.OrderedMap
		for _, entry := range v {
			pairs.Set(toDriver(entry.Key, *t.Key), toDriver(entry.Value, *t.Elem))
		}
		return pairs
	case []types.Value:
		if t.Kind == types.KindStruct {
			fields := make(map[string]any, len(v))
			for i, name := range ducksql.FieldNames(t) {
				fields[name] = toDriver(v[i], t.Fields[i].Type)
			}
			return fields
		}
		elements := make([]any, len(v))
		for i, element := range v {
			elements[i] = toDriver(element, *t.Elem)
		}
		return elements
	}
	return value
}
