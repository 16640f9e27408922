package conformance_test

import (
	"fmt"
	"regexp"
	"strings"
)

// sampleRows is how many rows random expressions are tried on.
const sampleRows = 8

// sampleColumn has a value for each row, spelled as the operand of a cast to its type.
type sampleColumn struct {
	name, typeName string
	values         [sampleRows]string
	// huge marks a column that could ask for gigabytes as a length or a count.
	huge bool
}

var sampleColumns = []sampleColumn{
	{"c_small", "INT", [...]string{"0", "1", "2", "-1", "3", "-3", "12", "NULL"}, false},
	{"c_byte", "TINYINT", [...]string{"NULL", "127", "-128", "0", "1", "-1", "7", "2"}, false},
	{"c_int", "INT", [...]string{"2147483647", "NULL", "-2147483648", "0", "-1", "42", "1999", "-77"}, true},
	{"c_long", "BIGINT", [...]string{"5", "9223372036854775807", "NULL", "-9223372036854775808", "0", "1700000000", "-1", "255"}, true},
	{"c_money", "DECIMAL(10,2)", [...]string{"0", "2.5", "-2.5", "NULL", "99999999.99", "-0.01", "1234.56", "1"}, true},
	{"c_wide", "DECIMAL(38,18)", [...]string{"12.5", "-0.000000000000000001", "0", "99999999999999999999.99999999999999", "NULL", "-7.125", "1", "0.333333333333333333"}, true},
	{"c_float", "FLOAT", [...]string{"1.5", "'NaN'", "-0.1", "0", "3.4e38", "NULL", "'-Infinity'", "100"}, true},
	{"c_double", "DOUBLE", [...]string{"0.5", "-2.5", "'Infinity'", "1e308", "'NaN'", "0", "NULL", "1234.5678"}, true},
	{"c_text", "STRING", [...]string{"''", "'Hello World'", "'  pad '", "'żółć ß 日本語'", "'a,b,,c'", "'😀a😀'", `'50%_\\.'`, "NULL"}, false},
	{"c_word", "STRING", [...]string{"'a'", "'o'", "''", "'日'", "','", "NULL", "'É'", "'ab'"}, false},
	{"c_digits", "STRING", [...]string{"'1'", "' 12 '", "'-3'", "'2.5'", "NULL", "'007'", "'1e2'", "''"}, false},
	{"c_when", "STRING", [...]string{"'2024-02-29'", "'2020-03-08 02:30:00'", "NULL", "'1999-1-2'", "'2021-06-01T12:00:00.5Z'", "'2023-02-29'", "''", "'0001-01-01'"}, false},
	{"c_json", "STRING", [...]string{`'{"a":1,"b":[1,2]}'`, `'{"a":"é"}'`, "'[1,null]'", "'{'", `'{"a":null}'`, "''", "NULL", `'{"a":{"b":1.50}}'`}, false},
	{"c_flag", "BOOLEAN", [...]string{"true", "false", "NULL", "true", "false", "true", "NULL", "false"}, false},
	{"c_bytes", "BINARY", [...]string{"''", "'abc'", "'é'", "NULL", "X'00'", "'Spark SQL'", "'a'", "'12'"}, false},
	{"c_date", "DATE", [...]string{"'2024-02-29'", "'1970-01-01'", "'0001-01-01'", "'9999-12-31'", "'1582-10-10'", "NULL", "'2021-01-03'", "'2020-03-08'"}, true},
	{"c_instant", "TIMESTAMP", [...]string{
		"'2020-03-08 12:00:00'", "'1969-12-31 23:59:59.999999Z'", "NULL", "'2020-11-01 01:30:00'", "'9999-12-31 23:59:59'", "'0001-01-01'", "'2024-01-31 00:00:00.5'", "'1900-06-15 06:07:08'",
	}, true},
	{"c_clock", "TIMESTAMP_NTZ", [...]string{
		"'2020-03-08 02:30:00'", "NULL", "'2020-11-01 01:30:00'", "'1970-01-01'", "'2000-02-29 23:59:59.123'", "'1500-01-01'", "'2038-01-19 03:14:08'", "'2024-12-31 12:00:00'",
	}, true},
	{"c_months", "INTERVAL YEAR TO MONTH", [...]string{"'0-0'", "'1-2'", "'-0-1'", "NULL", "'100-0'", "'0-11'", "'-3-0'", "'0-1'"}, true},
	{"c_span", "INTERVAL DAY TO SECOND", [...]string{"'1 00:00:00'", "'0 00:00:00'", "'-0 00:00:00.000001'", "'0 01:30:00'", "NULL", "'-400 12:00:00'", "'0 00:00:59.5'", "'7 00:00:01'"}, true},
	{"c_ints", "ARRAY<INT>", [...]string{"array()", "array(1, 2, 3)", "array(3, NULL, 1, 3)", "NULL", "array(NULL)", "array(-1)", "array(2, 2)", "array(12, 0)"}, false},
	{"c_texts", "ARRAY<STRING>", [...]string{"array('a')", "array()", "array('', NULL)", "array('日', 'b', 'B')", "NULL", "array('a', 'a')", "array('x', 'É')", "array('ab', 'c')"}, false},
	{"c_lists", "ARRAY<ARRAY<INT>>", [...]string{"array(array(1), array(2, 3))", "array()", "array(NULL, array(1))", "array(array())", "array(array(NULL), array(0))", "NULL", "array(array(2, 2))", "array(array(1), array(1))"}, false},
	{"c_map", "MAP<STRING,INT>", [...]string{"map('a', 1)", "map()", "map('', NULL, 'b', 2)", "map('日', 0)", "map('b', 1, 'a', 2)", "map('a', NULL)", "NULL", "map('ab', -1)"}, false},
	{"c_pair", "STRUCT<a:INT,b:STRING>", [...]string{"(1, 'a')", "(NULL, NULL)", "NULL", "(0, '')", "(1, NULL)", "(-1, '日')", "(2, 'b')", "(NULL, 'a')"}, false},
}

// sampleLiterals include the words and patterns that some functions need as constants.
var sampleLiterals = []string{
	"NULL", "0", "1", "2", "-1", "16", "1.5", "2.5D", "true", "''", "'a'", "' '", "'é'", "'l'",
	"'month'", "'hour'", "'yyyy-MM-dd'", "'d MMM yy h:mm a'", "'Asia/Kolkata'", "'UTF-8'", "'[a-z]+'", `'(\\w)(\\w)'`, "'%l_%'", "'$.a'", "'%s|%s'", "'9,999.99'", "'a INT'",
	"INTERVAL 1 DAY", "INTERVAL 1 MONTH",
}

// syntaxForms are the expressions that are not written as plain calls. Each ? is an operand.
var syntaxForms = []string{
	"(? + ?)", "(? - ?)", "(? * ?)", "(? / ?)", "(? % ?)", "(? DIV ?)", "(- ?)", "(? & ?)", "(? | ?)", "(? ^ ?)", "(~ ?)", "(? << ?)", "(? >> ?)", "(? >>> ?)", "(? || ?)",
	"(? = ?)", "(? <> ?)", "(? < ?)", "(? >= ?)", "(? <=> ?)", "(? AND ?)", "(? OR ?)", "(NOT ?)", "(? IS NULL)", "(? IS DISTINCT FROM ?)",
	"(? BETWEEN ? AND ?)", "(? IN (?, ?))", "(? LIKE ?)", "(? ILIKE ?)", "(? RLIKE ?)", "?[?]", "CASE WHEN ? THEN ? ELSE ? END", "CASE ? WHEN ? THEN ? END",
	"CAST(? AS TINYINT)", "CAST(? AS INT)", "CAST(? AS BIGINT)", "CAST(? AS DECIMAL(9,3))", "CAST(? AS FLOAT)", "CAST(? AS DOUBLE)", "CAST(? AS BOOLEAN)",
	"CAST(? AS STRING)", "CAST(? AS DATE)", "CAST(? AS TIMESTAMP)", "CAST(? AS TIMESTAMP_NTZ)", "TRY_CAST(? AS INT)", "TRY_CAST(? AS DECIMAL(4,1))", "TRY_CAST(? AS TIMESTAMP)",
	"extract(second FROM ?)", "timestampadd(DAY, ?, ?)", "timestampadd(MONTH, ?, ?)", "timestampdiff(MONTH, ?, ?)", "timestampdiff(HOUR, ?, ?)",
	"transform(?, x -> x || ?)", "filter(?, x -> x > ?)", "exists(?, x -> x = ?)", "forall(?, x -> x <> ?)", "aggregate(?, 0, (sum, x) -> sum + x)",
	"zip_with(?, ?, (x, y) -> coalesce(x, y))", "map_filter(?, (k, v) -> v > ?)", "transform_values(?, (k, v) -> coalesce(v, ?))",
	"transform_keys(?, (k, v) -> k || ?)", "map_zip_with(?, ?, (k, x, y) -> x - y)", "array_sort(?)",
}

// spelledBySyntax are the functions that syntaxForms covers.
var spelledBySyntax = strings.Fields("and or not in between like ilike transform filter exists forall aggregate reduce zip_with map_filter transform_keys transform_values map_zip_with array_sort")

// sizedFunctions take a length or a count, so their arguments are never huge.
var sizedFunctions = strings.Fields("repeat space lpad rpad sequence array_repeat array_insert format_number")

var sampleColumnName = regexp.MustCompile(`\bc_[a-z]+\b`)

// overSamples selects expressions from the sample rows, numbered by id, with only the columns that they use.
func overSamples(expressions ...string) string {
	list := strings.Join(expressions, ", ")
	used := map[string]bool{}
	for _, name := range sampleColumnName.FindAllString(list, -1) {
		used[name] = true
	}
	names, rows := "id", make([]string, sampleRows)
	for i := range rows {
		rows[i] = fmt.Sprint(i)
	}
	for _, column := range sampleColumns {
		if used[column.name] {
			names += ", " + column.name
			for i, value := range column.values {
				rows[i] += fmt.Sprintf(", CAST(%s AS %s)", value, column.typeName)
			}
		}
	}
	return fmt.Sprintf("SELECT id, %s FROM VALUES (%s) t(%s)", list, strings.Join(rows, "), ("), names)
}
