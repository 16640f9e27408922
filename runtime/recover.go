package runtime

// Tables need no recovery: each is its last commit. What a killed update leaves
// is files that never committed, and an event log that stops short. Both are put
// right here, in steps that can themselves be killed and repeated.

import (
	"context"
	"log/slog"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/event"
)

func (u *update) recover(ctx context.Context) error {
	if err := u.tables.ClearScratch(ctx); err != nil {
		return err
	}
	for _, name := range u.record.Active {
		u.sweep(ctx, name)
	}
	return u.completeLog(ctx, u.record.Updates)
}

// sweep deletes the files of attempts that never committed. They only take up room, so a failure here fails nothing.
func (u *update) sweep(ctx context.Context, name catalog.Name) {
	table, err := u.tables.Table(ctx, name)
	if err == nil && (!table.Exists() || table.Record.Pipeline == u.settings.Name) {
		err = table.Log().Sweep(ctx, table.Snapshot)
	}
	if err != nil {
		slog.DebugContext(ctx, "sweep", "table", name, "error", err)
	}
}

// completeLog adds to an update's events the counts that only its commits hold, and an end.
func (u *update) completeLog(ctx context.Context, number int64) error {
	events, err := newReporter(u.log(), u.settings, number, nil)
	if err != nil {
		return err
	}
	ended, logged := false, map[event.Origin]int64{}
	for e, err := range u.log().Events(number) {
		if err != nil {
			break // The damage is reported to whoever reads the log.
		}
		events.sequence, events.origin.UpdateID = e.Sequence, e.Origin.UpdateID
		events.runs.Add(e)
		ended = ended || e.EndsUpdate()
		if e.Level == event.Metrics {
			logged[e.Origin] = e.Details.Flow.Version + 1
		}
	}
	for _, run := range events.runs.All {
		report := &flowReport{events: events, origin: run.Origin, begun: time.Now()}
		if last := u.lastCommit(ctx, run.Origin); last.Update == number && last.Version >= logged[run.Origin] {
			report.committed(last)
		}
		if !run.Ended() {
			report.pass(event.Stopped, "the update was killed")
		}
	}
	if !ended {
		events.update(event.Canceled, nil)
	}
	return events.close()
}

func (u *update) lastCommit(ctx context.Context, origin event.Origin) event.Batch {
	var name catalog.Name
	if name.UnmarshalText([]byte(origin.Dataset)) == nil {
		if table, err := u.tables.Table(ctx, name); err == nil && table.Flows[origin.Flow] != nil {
			return table.Flows[origin.Flow].Last
		}
	}
	return event.Batch{}
}
