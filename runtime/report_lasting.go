package runtime

// In a continuous update a flow has one report for all its turns. Only the ending of the
// last turn is logged, and the counts of commits are logged together, ever less often.
// Each commit holds all the counts that are not yet logged, so a crash loses none.

import (
	"time"

	"github.com/millrace-data/millrace/internal/event"
)

// Counts wait for a tenth of the time that the flow has run, within these bounds.
const shortestLogGap, longestLogGap = time.Second, time.Minute

// mostNotes is how many notes a report remembers, so as not to repeat them.
const mostNotes = 1000

// lasting is the part of a report that only a continuous update has.
type lasting struct {
	// ending logs how the latest turn ended.
	ending   func()
	unlogged *event.Batch
	loggedAt time.Time
}

// unlogged returns the counts that the flow's next commit must hold besides its own.
func (f *flowReport) unlogged() event.Counts {
	if f.lasting == nil || f.lasting.unlogged == nil {
		return event.Counts{}
	}
	return f.lasting.unlogged.Counts
}

// logIfDue logs the counts that have waited long enough, and reports whether some still wait.
func (f *flowReport) logIfDue() (waiting bool) {
	if time.Since(f.lasting.loggedAt) >= min(max(time.Since(f.begun)/10, shortestLogGap), longestLogGap) {
		f.logCounts()
	}
	return f.lasting.unlogged != nil
}

func (f *flowReport) logCounts() {
	if l := f.lasting; l.unlogged != nil {
		f.logCommit(*l.unlogged)
		l.unlogged, l.loggedAt = nil, time.Now()
	}
}

// release logs all that was held back.
func (f *flowReport) release() {
	if f.logCounts(); f.lasting.ending != nil {
		f.lasting.ending()
	}
}
