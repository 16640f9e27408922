// Package dlt declares Millrace pipelines in Go. It takes the place of Delta Live Tables' Python API.
//
// A pipeline is a function that declares datasets on a [Pipeline]:
//
//	func main() { dlt.Main(declare) }
//
//	func declare(p *dlt.Pipeline) {
//		p.StreamingTable("orders", dlt.StreamFiles("landing/orders", dlt.FileOptions{"format": "csv"})).
//			ExpectOrDrop("has_quantity", "quantity > 0")
//		p.MaterializedView("best_sellers", dlt.Read("orders").GroupBy("product").Agg("sum(quantity) AS units"))
//	}
//
// [Main] gives a program the whole millrace command line, [Open] embeds a pipeline in a
// service, and package dlttest runs its test cases. The function is called again each
// time that the pipeline is loaded, so it should only declare. Order does not matter, and SQL
// files in the pipeline's folder read, and are read by, its datasets.
//
// # Strings
//
// Names and expressions are Databricks SQL, so a name with a space in it needs backticks, and
// ${key} is filled from the configuration. Use [Quote] and [Name] for text that comes from
// elsewhere. Nothing here returns an error: all are reported together when the pipeline is
// loaded, each at its line of the Go file.
//
// # Types
//
//	bool, string, []byte       BOOLEAN, STRING, BINARY
//	int8, int16, int32         TINYINT, SMALLINT, INT
//	int, int64                 BIGINT; an unsigned type takes the next wider, or BIGINT
//	float32, float64           FLOAT, DOUBLE
//	big.Rat                    DECIMAL(38, 18), or as a field's tag says: `sqltype:"DECIMAL(9, 2)"`
//	time.Time                  TIMESTAMP, to the microsecond
//	civil.Date, civil.DateTime DATE, TIMESTAMP_NTZ, from cloud.google.com/go/civil
//	[]T, map[K]V, struct       ARRAY, MAP, STRUCT
//	*T                         T, with nil for NULL
//
// A struct's exported fields are named in snake case, so OrderID is order_id. The tag
// `dlt:"name"` gives another name, and `dlt:"-"` leaves a field out.
package dlt
