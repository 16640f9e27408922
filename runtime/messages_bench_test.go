//go:build linux

package runtime_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/kafka/kafkatest"
	"github.com/millrace-data/millrace/pipelines"
)

var (
	backlogLength = flag.Int("messages", 2_000_000, "how many messages BenchmarkKafkaBacklog reads")
	runLength     = flag.Duration("length", 20*time.Second, "how long BenchmarkKafkaLive runs")
	runRate       = flag.Int("rate", 1000, "how many messages BenchmarkKafkaLive publishes a second")
)

const salesSQL = `
CREATE MATERIALIZED VIEW regions AS SELECT id AS store, concat('region ', id % 10) AS region FROM range(1000);
CREATE TEMPORARY VIEW parsed AS SELECT sale.* FROM (
  SELECT from_json(string(value), 'id BIGINT, store BIGINT, amount DECIMAL(9, 2), sold TIMESTAMP') AS sale
  FROM STREAM read_kafka(bootstrapServers => '${servers}', subscribe => 'sales', startingOffsets => 'earliest'));
CREATE STREAMING TABLE totals AS SELECT window.start, region, count(*) AS sales, sum(amount) AS amount
FROM STREAM parsed WATERMARK sold DELAY OF INTERVAL 2 SECONDS JOIN regions USING (store)
GROUP BY window(sold, '5 seconds'), region;`

func sale(id int, partitions int, sold time.Time) *kgo.Record {
	value := fmt.Appendf(nil, `{"id":%d,"store":%d,"amount":%d.%02d,"sold":"%s"}`, id, id*7%1000, id%500, id%100, sold.UTC().Format("2006-01-02T15:04:05.000Z"))
	return &kgo.Record{Topic: "sales", Partition: int32(id % partitions), Value: value}
}

// measure returns the time that work took, and the processor time of this whole process, the broker included.
func measure(b *testing.B, work func()) (wall, processor time.Duration) {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	began, before := time.Now(), used()
	work()
	return time.Since(began), used() - before
}

// BenchmarkKafkaBacklog takes small JSON messages through a join and a window, beside a client that only reads them.
func BenchmarkKafkaBacklog(b *testing.B) {
	const partitions, chunk = 4, 50_000
	broker, count := kafkatest.Start(b, kfake.SeedTopics(partitions, "sales")), *backlogLength
	start := time.Now().Add(-24 * time.Hour)
	for first := 0; first < count; first += chunk {
		var records []*kgo.Record
		for id := first; id < min(first+chunk, count); id++ {
			records = append(records, sale(id, partitions, start.Add(time.Duration(id)*time.Millisecond)))
		}
		broker.Send(records...)
	}
	// One much later sale closes all the other windows.
	broker.Send(sale(0, partitions, time.Now()))
	for b.Loop() {
		bare, _ := measure(b, func() {
			consumer := broker.Dial(kgo.ConsumeTopics("sales"))
			defer consumer.Close()
			for read := 0; read < count; {
				read += consumer.PollFetches(b.Context()).NumRecords()
			}
		})
		p := connect(b, salesSQL, map[string]string{"servers": broker.Address})
		wall, processor := measure(b, p.update)
		p.expect("SELECT sum(sales) FROM totals", fmt.Sprintf("{%d}", count))
		b.ReportMetric(float64(count)/wall.Seconds(), "messages/s")
		b.ReportMetric(float64(count)/processor.Seconds(), "messages/cpu-s")
		b.ReportMetric(float64(count)/bare.Seconds(), "bare-messages/s")
	}
}

// BenchmarkKafkaLive publishes steadily to a continuous update with a 200 ms trigger. It times each message from
// its publishing until a reader of the table's log sees its row, and logs each fifth of the run to show what grows.
func BenchmarkKafkaLive(b *testing.B) {
	const parts = 5
	for b.Loop() {
		broker := kafkatest.Start(b, kfake.SeedTopics(1, "sales"))
		p := connect(b, salesSQL+"CREATE STREAMING TABLE sales AS SELECT * FROM STREAM parsed JOIN regions USING (store)",
			map[string]string{"servers": broker.Address, pipelines.TriggerSetting: "200 milliseconds"})
		p.update()
		drain := p.follow()
		run := &liveRun{connected: p, broker: broker, began: time.Now()}
		var publisher sync.WaitGroup
		publisher.Go(run.publish)
		var all []time.Duration
		for part := 1; part <= parts; part++ {
			delays := run.watch(int(runLength.Seconds()) * *runRate * part / parts)
			all = append(all, delays...)
			b.Logf("%4.0f s: median %4.0f ms, 99th percentile %4.0f ms, resident %d MB, live files %v",
				time.Since(run.began).Seconds(), percentile(delays, 50), percentile(delays, 99), residentBytes(b)>>20, run.liveFiles())
		}
		publisher.Wait()
		drain()
		p.expect("SELECT sum(sales) FROM totals UNION ALL SELECT count(DISTINCT id) FROM sales", fmt.Sprintf("{%d}", len(all)), fmt.Sprintf("{%d}", len(all)))
		b.ReportMetric(percentile(all, 50), "p50-ms")
		b.ReportMetric(percentile(all, 99), "p99-ms")
	}
}

type liveRun struct {
	*connected
	broker *kafkatest.Broker
	began  time.Time
	// visible counts the rows seen, in the given version of the table.
	visible int
	version int64
}

// due returns when a message is to be published. Delays count from then, so a publisher that stalls hides none.
func (r *liveRun) due(id int) time.Time {
	return r.began.Add(time.Duration(id) * time.Second / time.Duration(*runRate))
}

func (r *liveRun) publish() {
	for id, count := 0, int(runLength.Seconds())**runRate; id < count; time.Sleep(10 * time.Millisecond) {
		for ; id < count && r.due(id).Before(time.Now()); id++ {
			r.broker.Client.Produce(r.Context(), sale(id, 1, r.due(id)), nil)
		}
	}
}

// watch returns the delays of the messages up to some count. They are in one partition, so their rows come in order.
func (r *liveRun) watch(count int) (delays []time.Duration) {
	folder := filepath.Join(r.Settings.Storage(), "main", "default", "sales")
	for ; r.visible < count && !r.Failed(); time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(folder, "_delta_log", fmt.Sprintf("%020d.json", r.version+1))); err != nil {
			continue
		}
		table, err := catalog.OpenOutside(r.Context(), folder)
		r.Check(err)
		for r.version = table.Snapshot.Version; r.visible < int(table.Snapshot.Rows()); r.visible++ {
			delays = append(delays, time.Since(r.due(r.visible)))
		}
		// The broker shares this process, and must not be what grows.
		r.Check(r.broker.DeleteRecords("sales", 0, int64(r.visible)))
	}
	return delays
}

// liveFiles counts, by table, the data and state files of its latest version.
func (r *liveRun) liveFiles() map[string]int {
	tables, files := catalog.Open(r.Settings.Storage(), r.Settings.Name), map[string]int{}
	landed, err := tables.Landings(r.Context())
	r.Check(err)
	for label, name := range map[string]catalog.Name{
		"landed": landed[0], "sales": {Catalog: "main", Schema: "default", Table: "sales"}, "totals": {Catalog: "main", Schema: "default", Table: "totals"},
	} {
		table, err := tables.Table(r.Context(), name)
		r.Check(err)
		files[label] = len(table.Snapshot.Files) + len(table.StateFiles())
	}
	return files
}

func percentile(delays []time.Duration, rank int) float64 {
	slices.Sort(delays)
	return delays[(len(delays)-1)*rank/100].Seconds() * 1000
}

func residentBytes(b *testing.B) int {
	var size, resident int
	text, err := os.ReadFile("/proc/self/statm")
	if _, scanErr := fmt.Sscan(string(text), &size, &resident); err != nil || scanErr != nil {
		b.Fatal(err, scanErr)
	}
	return resident * os.Getpagesize()
}
