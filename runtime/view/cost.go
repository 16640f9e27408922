package view

// The time of an incremental refresh is taken to be a fixed part, for the states and files that it
// rewrites whatever the change, and a part that grows with the share of the input that changed.
// The second is a multiple of the time of a recompute. The first is what recent such refreshes took beyond that.

import (
	"time"

	"github.com/millrace-data/millrace/internal/event"
)

const (
	// The cost of a changed row, if a recompute spends 1 on each row. A change that removes rows is staged, compared and located.
	appendCost, reviseCost = 1.1, 4
	// timedRows is the size of input below which timings are mostly noise.
	timedRows = 100_000
	// fading is what is left of the fixed part each time that it leads to a recompute, so that one slow run is not held against a view for ever.
	fading = 0.9
)

// volume is the rows that a view's sources gained, lost, and now have.
type volume struct{ gained, lost, total int64 }

func (v volume) share() float64 { return float64(v.gained+v.lost) / float64(max(v.total, 1)) }

// cost is the part that grows, as a share of a recompute.
func (v volume) cost() float64 {
	if v.lost == 0 {
		return appendCost * v.share()
	}
	return reviseCost * v.share()
}

// timings are in seconds.
type timings struct {
	// PerRow is of the last recompute.
	PerRow float64 `json:"perRow,omitzero"`
	// Append and Revise are the fixed part, for a change that only adds rows and for any other.
	Append float64 `json:"append,omitzero"`
	Revise float64 `json:"revise,omitzero"`
}

func (t *timings) fixed(v volume) *float64 {
	if v.lost == 0 {
		return &t.Append
	}
	return &t.Revise
}

// favours reports whether applying a change is likely to be quicker than a recompute.
func (t *timings) favours(v volume) bool {
	cost := v.cost()
	if t.PerRow > 0 {
		cost += *t.fixed(v) / (t.PerRow * float64(max(v.total, 1)))
	}
	return cost < 1
}

func (t *timings) record(technique event.Technique, v volume, took time.Duration) {
	switch {
	case v.total < timedRows:
		*t = timings{}
	case technique == event.Full:
		t.PerRow = took.Seconds() / float64(v.total)
		*t.fixed(v) *= fading
	case t.PerRow > 0:
		// A busy machine only ever adds time, so a quick run is believed at once, and a slow one by half.
		seen := max(0, took.Seconds()-v.cost()*t.PerRow*float64(v.total))
		*t.fixed(v) = min(seen, (seen+*t.fixed(v))/2)
	}
}
