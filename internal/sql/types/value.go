package types

// Value is one SQL value in Go. Its Type decides what it holds:
//
//	NULL of any type          nil
//	BOOLEAN                   bool
//	TINYINT to BIGINT         int64
//	FLOAT, DOUBLE             float64
//	DECIMAL                   *big.Int, unscaled
//	STRING, VARIANT           string (a variant is its JSON text)
//	BINARY                    []byte
//	DATE                      int64, days since 1970-01-01
//	TIMESTAMP, TIMESTAMP_NTZ  int64, microseconds since the epoch
//	year-month interval       int64, months
//	day-time interval         int64, microseconds
//	calendar interval         Calendar
//	ARRAY, STRUCT             []Value
//	MAP                       []Entry
type Value = any

// Calendar is the value of a calendar interval, whose parts do not convert into each other.
type Calendar struct {
	Months, Days int32
	Micros       int64
}

// Entry is one key and value of a map.
type Entry struct {
	Key, Value Value
}
