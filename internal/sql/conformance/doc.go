// Package conformance holds the tests in which Apache Spark is the judge of
// the SQL dialect.
//
// # Case files
//
// Each testdata/NAME.sql holds one query a line; an indented line continues the
// query above it.
//
//	-- A comment.
//	SELECT year(d) FROM VALUES (DATE '2024-02-29'), (NULL) t(d)
//	SET spark.sql.session.timeZone = America/New_York
//	SET spark.sql.ansi.enabled = both
//	SELECT make_date(y, 2, 29)
//	  FROM VALUES (2023), (2024) t(y)
//	SHAPE SELECT current_date()
//	REFUSED SELECT date_format(DATE '2024-02-29', 'B')
//
// A setting holds for the queries after it; "both" runs each with ANSI mode on
// and off. SHAPE compares only the columns' names and types. REFUSED marks a
// query that Spark takes and we knowingly do not: it must fail before it runs.
//
// Spark's answers are in testdata/NAME.spark. We must give the same names and
// types, and the same values as CAST AS STRING prints them (binary in hex,
// doubles within 1e-12), in any order unless the query ends in ORDER BY; or fail
// in the same phase. Each column must also have its planned type in DuckDB.
//
// To add cases, edit or create a case file, run its test with -record, read what
// Spark answered, and commit both files. Every query costs a trip to Spark, so
// put many expressions in one, over columns: constants may be folded before they
// reach DuckDB. An error hides the other values, so give it a query of its own.
//
// # Examples and random expressions
//
// Of the examples, 80% must agree and the rest be refused; those that read the
// clock, draw at random or depend on the order of rows are compared by shape.
//
// Random expressions apply every operator and scalar function to columns of
// awkward values, and then to each other. Only calls that we bind are drawn.
// The differences that random_known_test.go names may make up 5% of the comparisons.
//
// # Commands
//
// All start with "go test ./internal/sql/conformance". Only the first runs
// without Spark. The others start a server, unless MILLRACE_TEST_SPARK names one,
// such as sc://127.0.0.1:15002.
//
//	-run 'Recorded/dates$'           compare with a recording
//	-run 'Recorded/dates$' -record   first ask Spark about that file's new and changed queries
//	-run Recorded -record=all        first ask Spark about every query
//	-run LiveRecordings              check that Spark still gives the recorded answers
//	-run LivePrinter -v -every 1     run all recorded queries, not a sample, on the Spark engine
//	-run LiveExamples -v -every 1    compare on all the examples of DESCRIBE FUNCTION EXTENDED
//	  -family string,math            only these of Spark's function groups
//	  -function lpad,rpad            only these functions
//	  -cache                         keep Spark's answers in the user's cache folder
//	  -refusals                      list the examples that we refuse
//	-run LiveRandom -v               compare on random expressions over columns, in both ANSI modes
//	  -seed 7 -draws 10              other expressions, and more for each function
//	  -function lpad,rpad -cache     as above
package conformance
