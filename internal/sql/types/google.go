package types

import "strconv"

// GoogleSQL's types that have no name in Spark.
var (
	// Numeric is NUMERIC.
	Numeric = Type{Kind: KindDecimal, Precision: MaxPrecision, Scale: 9}
	// TimeOfDay holds a TIME as the interval since midnight. GoogleSQL has no other use for an interval.
	TimeOfDay = Type{Kind: KindDayTime, From: Hour, To: Second}
)

// FieldName returns a struct field's name or, if GoogleSQL leaves it without one, the name that BigQuery stores it under.
func FieldName(name string, position int) string {
	if name != "" {
		return name
	}
	return "_field_" + strconv.Itoa(position+1)
}
