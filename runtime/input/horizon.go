package input

import (
	"maps"
	"sync"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// Promise is what the writer of a table, such as the one in which a topic lands, says of the rows to come.
type Promise struct {
	// Column holds the times: a timestamp, or a count of milliseconds or microseconds that a query turns into one.
	Column string
	// No commit after Version will add a time before Earliest. A zero Earliest promises nothing.
	Version  int64
	Earliest time.Time
	// Backlog says that older rows than those in the table may be waiting,
	// so that a watermark must not pass Earliest, whatever times it has seen. With no Column it holds every watermark.
	Backlog bool
}

// Promises holds the latest promise for each table. The zero value is ready, and it is safe for concurrent use.
type Promises struct {
	mutex   sync.Mutex
	byTable map[catalog.Name]Promise
}

// Set replaces a table's promise. One of a Backlog must be set before the commit that it warns of.
func (p *Promises) Set(table catalog.Name, promise Promise) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.byTable == nil {
		p.byTable = map[catalog.Name]Promise{}
	}
	p.byTable[table] = promise
}

func (p *Promises) all() map[catalog.Name]Promise {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return maps.Clone(p.byTable)
}

// Horizon is what is known of the rows that a stream will deliver after the current batch.
type Horizon struct {
	// Source names the stream for people.
	Source string
	// No time in Column will be before Earliest, unless that is zero.
	Column   string
	Earliest time.Time
	// Backlog says that the times seen so far tell nothing of those to come: in Column or, if that is "", in any.
	Backlog bool
}

// Horizon returns that of the stream that a scan reads.
func (s *Set) Horizon(scan *plan.Scan) Horizon {
	switch stream := s.Of(scan).(type) {
	case *FileStream:
		return Horizon{Source: stream.Source.Reader.String()}
	case *TableStream:
		// The files of a first snapshot come in no order of time.
		horizon := Horizon{Source: stream.Source.Label, Backlog: stream.reached.Partial > 0}
		if promise, ok := s.promises[stream.Source.Name]; ok && !horizon.Backlog {
			horizon.Column, horizon.Backlog = promise.Column, promise.Backlog
			if len(stream.waiting) == 0 && stream.Now.Snapshot.Version >= promise.Version {
				horizon.Earliest = promise.Earliest
			} else {
				horizon.Column, horizon.Backlog = "", true
			}
		}
		return horizon
	default:
		return Horizon{Source: scan.Source.String()}
	}
}

// Ended reports whether the streams are to be taken as having no rows after the current batch.
func (s *Set) Ended() bool { return s.env.Drain && !s.More() }
