package ast

// Dialect is the language of a query. It decides what the names of functions, operators and casts in the tree mean.
type Dialect uint8

// The dialects. GoogleSQL is that of Dataflow SQL and BigQuery.
const (
	Databricks Dialect = iota
	GoogleSQL
)

// The calls that GoogleSQL's special syntax lowers to. A part is an upper-case string literal, such as 'DAY' or 'WEEK(MONDAY)'.
//
//	[a, b]                                  ArrayCall(a, b)
//	x IN UNNEST(array)                      InArrayCall(x, array)
//	INTERVAL n part                         IntervalCall(n, part)
//	ARRAY_AGG(x LIMIT n)                    LimitCall(array_agg(x), n)
//	DATE_ADD(d, INTERVAL n part)            date_add(d, n, part)
//	EXTRACT(part FROM t AT TIME ZONE z)     extract(t, part, z)
const (
	ArrayCall    = "[…]"
	InArrayCall  = "in unnest"
	IntervalCall = "interval"
	LimitCall    = "array_agg … limit"
)

// Unnest is GoogleSQL's UNNEST(Array) [AS Name] [WITH OFFSET [AS Offset]]. It sees the relations to its left.
type Unnest struct {
	Origin
	Array        Expr
	Name, Offset Ident
}

func (*Unnest) relation() {}
