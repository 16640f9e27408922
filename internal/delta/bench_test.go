package delta

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// BenchmarkCreate includes writing and syncing one data file.
func BenchmarkCreate(b *testing.B) {
	root := b.TempDir()
	for i := 0; b.Loop(); i++ {
		f := fixtureIn(b, filepath.Join(root, strconv.Itoa(i)))
		f.commit(Commit{Metadata: idTable(nil), Add: []NewFile{f.file("")}})
		f.maintain()
	}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// BenchmarkHistory gives the cost of loading and replacing a view, averaged over the versions from one
// checkpoint to the next, on a young table and an old one. They take turns, so that noise falls on both.
func BenchmarkHistory(b *testing.B) {
	const rounds = 5
	ages := []int{10, 1000}
	spent := map[string]time.Duration{}
	for b.Loop() {
		old := newFixture(b)
		old.commit(Commit{Metadata: idTable(nil)})
		old.overwrite(ages[1])
		for range rounds {
			young := newFixture(b)
			young.commit(Commit{Metadata: idTable(nil)})
			young.overwrite(ages[0])
			for range defaultInterval {
				for i, f := range []*fixture{young, old} {
					start := time.Now()
					f.head = f.latest()
					loaded := time.Now()
					f.overwrite(1)
					spent[fmt.Sprint("ms/load-at-", ages[i])] += loaded.Sub(start)
					spent[fmt.Sprint("ms/commit-at-", ages[i])] += time.Since(loaded)
				}
			}
		}
	}
	for unit, total := range spent {
		b.ReportMetric(millis(total)/float64(b.N*rounds*defaultInterval), unit)
	}
}
