package delta

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-data/millrace/internal/sql/types"
)

func decimal(digits string) *big.Int {
	n, _ := new(big.Int).SetString(digits, 10)
	return n
}

// readBack returns the statistics of a one-column file as a reader gets them.
func readBack(t types.Type, name, stats string) ColumnStats {
	s := Snapshot{Metadata: Metadata{Schema: types.Schema{{Name: "c", Type: t}}}, Stored: []StoredField{{Name: "c"}}}
	return s.Stats(File{Path: name, action: &fileAction{Stats: stats}})["c"]
}

func throughLog(t tester, column types.Type, given ColumnStats) ColumnStats {
	m := Metadata{Schema: types.Schema{{Name: "c", Type: column}}}
	stats, err := m.encodeStats(NewFile{Stats: map[string]ColumnStats{"c": given}})
	check(t, err)
	return readBack(column, FileName(0), stats)
}

func exact(low, high types.Value) ColumnStats { return ColumnStats{Min: low, Max: high, Exact: true} }

func TestBoundsAreSafe(t *testing.T) {
	wide := decimal("99999999999999999999999999999999999999")
	for name, c := range map[string]struct {
		column      types.Type
		given, want ColumnStats
	}{
		"integers":   {types.BigInt, exact(int64(math.MinInt64), int64(math.MaxInt64)), ColumnStats{Min: int64(math.MinInt64), Max: int64(math.MaxInt64)}},
		"decimals":   {types.Decimal(38, 18), exact(decimal("-1"), wide), ColumnStats{Min: decimal("-1"), Max: wide}},
		"dates":      {types.Date, exact(int64(-1), int64(20000)), ColumnStats{Min: int64(-1), Max: int64(20000)}},
		"timestamps": {types.Timestamp, exact(int64(-1), int64(1001)), ColumnStats{Min: int64(-1000), Max: int64(2000)}},
		"floats":     {types.Float, exact(0.1, 0.1), ColumnStats{Min: float64(float32(0.1)), Max: float64(float32(0.1))}},
		"booleans":   {types.Boolean, exact(false, true), ColumnStats{Min: false, Max: true}},
		"inexact":    {types.String, ColumnStats{Min: "a", Max: "b", NullCount: 3}, ColumnStats{NullCount: 3}},
		"beside NaN": {types.Double, ColumnStats{Min: 1.0, Max: 2.0, Exact: true, HasNaN: true, NullCount: -1}, ColumnStats{NullCount: -1}},
		"infinite":   {types.Double, exact(1.0, math.Inf(1)), ColumnStats{}},
		"year 10000": {types.Date, exact(int64(0), int64(3_000_000)), ColumnStats{}},
		"not UTF-8":  {types.String, exact("a", "\xff"), ColumnStats{}},
		"binary":     {types.Binary, exact([]byte("a"), []byte("b")), ColumnStats{}},
	} {
		equal(t, name, throughLog(t, c.column, c.given), c.want)
	}
}

func TestPartialBoundsAreForUsAlone(t *testing.T) {
	m := Metadata{Schema: types.Schema{{Name: "c", Type: types.BigInt}, {Name: "x", Type: types.Double}}}
	for nulls, shared := range map[int64]bool{0: false, 2: true} {
		stats, err := m.encodeStats(NewFile{Rows: 2, Stats: map[string]ColumnStats{"c": exact(int64(1), int64(2)), "x": {NullCount: nulls}}})
		check(t, err)
		equal(t, stats, strings.Contains(stats, `"minValues"`), shared)
		equal(t, "bounds", readBack(types.BigInt, FileName(0), stats), ColumnStats{Min: int64(1), Max: int64(2)})
	}
}

func TestStringBoundsHoldTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "k" + rapid.StringOfN(rapid.RuneFrom([]rune("az\"\x00\x7fé\ud7ff\uffff\U0010ffff")), boundLength-4, boundLength+8, -1).Draw(t, "text")
		got := throughLog(t, types.String, exact(text, text))
		if low, high := got.Min.(string), got.Max.(string); low > text || high < text {
			t.Fatalf("%q is not between %q and %q", text, low, high)
		}
	})
}

func TestOtherWritersBoundsAreWidened(t *testing.T) {
	long := strings.Repeat("a", foreignBoundLength)
	for name, c := range map[string]struct {
		column types.Type
		bound  string
		want   ColumnStats
	}{
		"truncated time":   {types.Timestamp, `"1970-01-01T01:00:00.001+01:00"`, ColumnStats{Min: int64(1000), Max: int64(1999)}},
		"truncated string": {types.String, `"` + long + `"`, ColumnStats{Min: long}},
		"hidden NaN":       {types.Double, "1.5", ColumnStats{}},
		"rounded decimal":  {types.Decimal(38, 2), "1e30", ColumnStats{}},
		"widened integer":  {types.Decimal(12, 2), "7", ColumnStats{Min: decimal("700"), Max: decimal("700")}},
	} {
		stats := `{"minValues":{"c":` + c.bound + `},"maxValues":{"c":` + c.bound + `},"nullCount":{"c":0}}`
		equal(t, name, readBack(c.column, "theirs.parquet", stats), c.want)
	}
}
