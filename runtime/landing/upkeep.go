package landing

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/message"
	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

const (
	// retention is how long a message stays after every reader has passed it. That is noted once in passageGap.
	retention  = 7 * 24 * time.Hour
	passageGap = 24 * time.Hour

	// One merge takes no more than these, since landing waits for it. The large batches of a backlog are thus left alone.
	mergeBytes = 16 << 20
	mergeRows  = 250_000
)

// Tidy merges small files, and removes the messages that are due. Every reader has reached the version passed, which may be -1.
func (t *Table) Tidy(ctx context.Context, passed int64, now time.Time) error {
	if err := t.compact(ctx); err != nil {
		return err
	}
	if err := t.expire(ctx, passed, now); err != nil {
		return err
	}
	return t.now.Snapshot.Maintain(ctx, max(passed, 0))
}

func (t *Table) lastPassage() catalog.Passage {
	if n := len(t.state.Passed); n > 0 {
		return t.state.Passed[n-1]
	}
	return catalog.Passage{Version: -1}
}

// compact merges only the newest files, which keeps their order, and none from before the last passage, which would put off their expiry.
func (t *Table) compact(ctx context.Context) error {
	files := slices.SortedFunc(slices.Values(t.now.Snapshot.Files), func(a, b delta.File) int { return cmp.Compare(a.Path, b.Path) })
	first := len(files)
	for size, rows := int64(0), int64(0); first > 0; first-- {
		file := files[first-1]
		if size, rows = size+file.Size, rows+file.Rows; size > mergeBytes || rows > mergeRows || tagged(file).through <= t.lastPassage().Version {
			break
		}
	}
	merging := catalog.WorthMerging(files[first:], func(file delta.File) int64 { return file.Size })
	if len(merging) == 0 {
		return nil
	}
	all := tagged(merging[0])
	for _, file := range merging {
		holds := tagged(file)
		all = contents{min(all.oldest, holds.oldest), max(all.newest, holds.newest), max(all.through, holds.through)}
	}
	written, err := t.env.Engine.Write(ctx, engine.Job{Plan: t.now.Read(merging, plan.NewColumns(message.Schema)), Now: time.Now()},
		engine.Output{Dir: t.now.Store.Location("."), Prefix: delta.FilePrefix(t.now.Snapshot.NextVersion())})
	if err != nil {
		return err
	}
	change := delta.Commit{Operation: "OPTIMIZE", NoDataChange: true, Remove: merging}
	for _, file := range written {
		change.Add = append(change.Add, delta.NewFile{Path: file.Path, Size: file.Size, Rows: file.Rows, Tags: all.tags()})
	}
	return t.commit(ctx, change, t.state)
}

func (t *Table) expire(ctx context.Context, passed int64, now time.Time) error {
	state, last, due := t.state, t.lastPassage(), int64(-1)
	for len(state.Passed) > 0 && now.Sub(state.Passed[0].Time) >= retention && state.Passed[0].Version <= passed {
		due, state.Passed = state.Passed[0].Version, state.Passed[1:]
	}
	change, noted := delta.Commit{Operation: "DELETE"}, false
	for _, file := range t.now.Snapshot.Files {
		switch through := tagged(file).through; {
		case through <= due:
			change.Remove, state.Expired = append(change.Remove, file), state.Expired+file.Rows
		case !noted && through > last.Version && through <= passed && now.Sub(last.Time) >= passageGap:
			noted, state.Passed = true, append(slices.Clip(state.Passed), catalog.Passage{Version: passed, Time: now.UTC()})
		}
	}
	if due < 0 && !noted {
		return nil
	}
	return t.commit(ctx, change, state)
}
