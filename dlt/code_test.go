package dlt_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/civil"

	"github.com/millrace-data/millrace/dlt"
)

type stamps struct {
	At    time.Time
	Day   civil.Date
	Clock civil.DateTime
}

type everything struct {
	stamps
	OrderID  int64
	Small    int8
	Unsigned uint32
	Single   float32
	Double   float64
	Flag     *bool
	Text     string `dlt:"label"`
	Bytes    []byte
	Price    *big.Rat `sqltype:"DECIMAL(9, 2)"`
	Wide     *big.Rat
	UserIDs  []*int32
	Scores   map[string][]float64
	Nested   *struct{ Inner []struct{ A, B string } }
	Skipped  chan int `dlt:"-"`
}

func TestValuesSurviveASourceAFunctionAndAQuery(t *testing.T) {
	at := time.Date(1500, 2, 3, 4, 5, 6, 7000, time.UTC)
	full := everything{
		stamps: stamps{at, civil.DateOf(at), civil.DateTimeOf(at)}, OrderID: math.MinInt64, Small: -128, Unsigned: math.MaxUint32, Single: 0.1, Double: math.Inf(1),
		Flag: new(true), Text: "é\x00'", Bytes: []byte{0xff, 0}, Price: big.NewRat(-1999, 100), Wide: big.NewRat(-1, 1e18), UserIDs: []*int32{nil, new(int32(1))},
		Scores: map[string][]float64{"b": {1.5}, "a": {}}, Nested: &struct{ Inner []struct{ A, B string } }{[]struct{ A, B string }{{"a", "b"}}},
	}
	empty := everything{stamps: full.stamps, Bytes: []byte{}, UserIDs: []*int32{}, Scores: map[string][]float64{}}
	s := start(t, func(p *dlt.Pipeline) {
		dlt.Source(p, "samples", gives(full, empty))
		p.Func("same", func(row everything) everything { return row })
		p.MaterializedView("direct", dlt.Read("samples"))
		p.MaterializedView("called", dlt.Read("samples").Select("same(struct(*)) AS r").Select("r.*"))
	})
	s.update()
	for _, table := range []string{"direct", "called"} {
		got, err := dlt.Query[everything](t.Context(), s.Runtime, "SELECT * FROM "+table+" ORDER BY order_id")
		if err != nil || !reflect.DeepEqual(got, []everything{full, empty}) {
			t.Errorf("%s has\n%+v, %v; want\n%+v", table, got, err, full)
		}
	}
	s.has("(SELECT typeof(price) AS p, typeof(user_ids) AS u, typeof(clock) AS c, label FROM direct WHERE flag IS NULL)",
		`{"p":"decimal(9,2)","u":"array<int>","c":"timestamp_ntz","label":""}`)
}

func TestNullsAndConversions(t *testing.T) {
	s := start(t, func(p *dlt.Pipeline) {
		p.Func("strict", func(n int) int { return n + 1 })
		p.Func("lenient", func(n *int) bool { return n == nil })
		p.Func("answer", func() int { return 42 })
		p.Func("difference", func(pair struct{ From, To int }) int { return pair.To - pair.From })
		p.MaterializedView("t", dlt.SQL("FROM VALUES (1), (NULL) AS t(n)")).ExpectOrDrop("known", func(struct{ N int }) bool { return true })
	})
	s.update()
	s.has("t", `{"n":1}`)
	s.has("(SELECT strict(NULL) AS a, STRICT('2') AS b, lenient(NULL) AS c, lenient(1) AS d, answer() AS e)", `{"b":3,"c":true,"d":false,"e":42}`)
	s.has("(SELECT difference(named_struct('to', 5, 'from', 2)) AS n)", `{"n":3}`)

	ctx := t.Context()
	_, err := dlt.Query[int](ctx, s.Runtime, "SELECT nullif(1, 1)")
	mentions(t, err, "use *int")
	_, err = dlt.Query[int8](ctx, s.Runtime, "SELECT 128")
	mentions(t, err, "128 does not fit int8")
	_, err = dlt.Query[int](ctx, s.Runtime, "SELECT 1.5")
	mentions(t, err, "int cannot hold")
	_, err = dlt.Query[int](ctx, s.Runtime, "SELECT difference(struct(1 AS a, 2 AS b))")
	mentions(t, err, "`from`")
	_, err = dlt.Query[struct{ Total int }](ctx, s.Runtime, "SELECT 1 AS totl")
	mentions(t, err, "`total`", "totl")
	for range dlt.Rows[int](ctx, s.Runtime, "FROM range(100000)") {
		break
	}
}

func TestFaultsInCodeFailOnlyTheirFlows(t *testing.T) {
	type row struct{ Text string }
	s := start(t, func(p *dlt.Pipeline) {
		p.Func("crash", func(n int) int { return []int{}[n] }) // crash
		p.Func("refuse", func(int) (int, error) { return 0, errors.New("not today") })
		dlt.Source(p, "crashing", func(context.Context, func(row) error) error { panic("no rows") }) // crashing
		dlt.Source(p, "failing", func(_ context.Context, yield func(row) error) error {
			return errors.Join(yield(row{}), errors.New("cut off"))
		})
		dlt.Source(p, "careless", func(_ context.Context, yield func(row) error) error {
			_, _ = yield(row{"\xff"}), yield(row{"fine"})
			return nil
		})
		dlt.StreamSource(p, "stuck", func(_ context.Context, cursor string, yield func(row) error) (string, error) {
			return cursor, yield(row{})
		})
		for i, query := range []string{"SELECT crash(id) AS n FROM range(3)", "SELECT refuse(1) AS n", "FROM crashing", "FROM failing", "FROM careless"} {
			p.MaterializedView(fmt.Sprint("bad", i), dlt.SQL(query))
		}
		p.StreamingTable("bad_stream", dlt.ReadStream("stuck"))
		p.MaterializedView("good", dlt.Read("range(1)"))
	})
	result, err := s.Update(t.Context(), dlt.Update{})
	mentions(t, err, "`crash` panicked at code_test.go:"+lineOf(t, "code_test.go", "crash"), "`refuse` failed: not today",
		"`crashing` panicked at code_test.go:"+lineOf(t, "code_test.go", "crashing"), "cut off", "is not UTF-8", "did not move its cursor")
	for _, flow := range result.Flows {
		if (flow.Status == "COMPLETED") != (flow.Dataset == "good") {
			t.Errorf("%+v", flow)
		}
	}
}

func TestASourceIsCalledOnceAndComparedByItsRows(t *testing.T) {
	var calls, value, ticks atomic.Int64
	s := start(t, func(p *dlt.Pipeline) {
		dlt.Source(p, "source", func(_ context.Context, yield func(struct{ N int64 }) error) error {
			calls.Add(1)
			return yield(struct{ N int64 }{value.Load()})
		})
		p.MaterializedView("first", dlt.Read("source"))
		p.MaterializedView("second", dlt.Read("first").Union(dlt.Read("source")).GroupBy().Agg("sum(n) AS n"))
		declared := value.Load()
		p.VolatileFunc("tick", func() int64 { return 100*declared + ticks.Add(1) })
		p.MaterializedView("ticks", dlt.SQL("SELECT tick() AS n FROM range(2)"))
	})
	s.update()
	if got := s.update(); got["first"] != "no_op" || got["second"] != "no_op" || got["ticks"] != "full" {
		t.Errorf("got %v", got)
	}
	value.Store(2)
	s.update()
	s.has("second", `{"n":4}`)
	s.has("ticks", `{"n":205}`, `{"n":206}`)
	if err := s.Validate(t.Context()); err != nil || calls.Load() != 3 {
		t.Errorf("%d calls, %v", calls.Load(), err)
	}
}

func TestAStreamSourceDeliversOnceThroughFailures(t *testing.T) {
	var available, poison atomic.Int64
	s := start(t, func(p *dlt.Pipeline) {
		dlt.StreamSource(p, "counter", func(_ context.Context, cursor string, yield func(struct{ N int64 }) error) (string, error) {
			n, _ := strconv.ParseInt(cursor, 10, 64)
			for ; n < available.Load(); n++ {
				if err := yield(struct{ N int64 }{n + 1}); err != nil {
					return "", err
				}
			}
			return strconv.FormatInt(n, 10), nil
		})
		p.VolatileFunc("edible", func(n int64) bool { return n != poison.Load() })
		p.StreamingTable("picky", dlt.ReadStream("counter")).ExpectOrFail("is_edible", "edible(n)")
		p.StreamingTable("plain", dlt.ReadStream("counter"))
		p.StreamingTable("total", dlt.ReadStream("counter").GroupBy().Agg("sum(n) AS n"))
	})
	s.update()
	available.Store(1)
	s.update()
	available.Store(3)
	poison.Store(3)
	_, err := s.Update(t.Context(), dlt.Update{})
	mentions(t, err, "is_edible")
	poison.Store(0)
	s.update()
	if got := s.update(); got["picky"] != "no_op" {
		t.Errorf("got %v", got)
	}
	s.has("total", `{"n":6}`)
	for _, table := range []string{"picky", "plain"} {
		s.has(table, `{"n":1}`, `{"n":2}`, `{"n":3}`)
	}
}

func TestAFunctionFollowsTheConfiguration(t *testing.T) {
	t.Parallel()
	storage := t.TempDir()
	for _, suffix := range []string{"a", "b"} {
		r := must(dlt.Open(func(p *dlt.Pipeline) {
			value := p.Conf("suffix", "")
			p.Func("suffix", func() string { return value })
			p.MaterializedView("t", dlt.SQL("SELECT suffix() AS s"))
		}, dlt.Options{Storage: storage, Conf: map[string]string{"suffix": suffix}}))
		s := subject{t, r}
		s.update()
		s.has("t", `{"s":"`+suffix+`"}`)
		if err := r.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

// The variable is read after the function is declared, and still counts.
func TestAFunctionFollowsTheEnvironment(t *testing.T) {
	storage := t.TempDir()
	for _, suffix := range []string{"a", "b"} {
		t.Setenv("SUFFIX", suffix)
		s := subject{t, must(dlt.Open(func(p *dlt.Pipeline) {
			var value string
			p.Func("suffix", func() string { return value })
			value = p.Conf("env.SUFFIX", "")
			p.MaterializedView("t", dlt.SQL("SELECT suffix() AS s"))
		}, dlt.Options{Storage: storage}))}
		s.update()
		s.has("t", `{"s":"`+suffix+`"}`)
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStartingOver(t *testing.T) {
	t.Parallel()
	name := "before"
	s := subject{t, must(dlt.Open(func(p *dlt.Pipeline) {
		p.StreamingTable("orders", dlt.StreamFiles("testdata/data/orders", nil))
		p.StreamingTable(name, dlt.ReadStream("orders"))
	}, dlt.Options{Storage: t.TempDir()}))}
	defer s.Close()
	s.update()
	name = "after"
	_, err := s.Update(t.Context(), dlt.Update{})
	mentions(t, err, "rename")
	must(s.Update(t.Context(), dlt.Update{StartOver: []string{name}}))
	s.has("(SELECT count(*) AS n FROM after)", `{"n":5}`)
}

func TestEndingTheContextStopsASource(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := start(t, func(p *dlt.Pipeline) {
		dlt.Source(p, "endless", func(_ context.Context, yield func(struct{ N int }) error) (err error) {
			for cancel(); err == nil; {
				err = yield(struct{ N int }{})
			}
			return err
		})
		p.MaterializedView("t", dlt.Read("endless"))
	})
	if _, err := s.Update(ctx, dlt.Update{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
