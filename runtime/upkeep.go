package runtime

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/diag"
)

// ownReads returns, by table id, the oldest version that an active flow of this pipeline last read.
func (u *update) ownReads(ctx context.Context) map[string]int64 {
	reads := map[string]int64{}
	if u.settings.OnlySource != "" {
		maps.Copy(reads, u.record.Reads) // The other files' flows are still active.
	}
	for _, declared := range u.graph.Tables {
		table, err := u.tables.Table(ctx, declared.Name)
		if err != nil {
			// Its positions are unknown, so none may move forward.
			holdBack(reads, u.record.Reads)
			continue
		}
		for _, flow := range declared.Flows {
			if progress := table.Flows[flow.Name]; progress != nil && !flow.Once {
				for _, position := range progress.Tables {
					holdBack(reads, map[string]int64{position.Table: position.Version})
				}
			}
		}
	}
	u.holdCursors(ctx, reads)
	return reads
}

func holdBack(reads, others map[string]int64) {
	for id, version := range others {
		if own, ok := reads[id]; !ok || version < own {
			reads[id] = version
		}
	}
}

// versionsToKeep is ownReads for every pipeline in the storage.
func (u *update) versionsToKeep(ctx context.Context) (map[string]int64, error) {
	keep := u.ownReads(ctx)
	others, err := u.tables.Pipelines(ctx)
	for _, other := range others {
		if other.Name != u.settings.Name {
			holdBack(keep, other.Reads)
		}
	}
	return keep, err
}

// maintainAll comes after the flows, which by then have let go of the versions that they read before.
func (u *update) maintainAll(ctx context.Context) {
	keep, err := u.versionsToKeep(ctx)
	if err == nil {
		err = errors.Join(u.expireEvents(), u.tidyLandings(ctx))
	}
	if err != nil {
		u.events.warn("could not clean up: %s", diag.From(err)[0].Message)
		return
	}
	for _, declared := range u.graph.Tables {
		if table, err := u.tables.Table(ctx, declared.Name); err == nil && declared.Runnable() && table.Exists() {
			u.maintain(ctx, table, keep)
		}
	}
}

// expireEvents lists a log of thousands of updates only now and then, so that its share of each stays small.
func (u *update) expireEvents() error {
	const longestPause = 64
	if pause := min(1+u.record.Updates/1000, longestPause); u.record.Updates%pause != 0 {
		return nil
	}
	return u.log().Expire(time.Now())
}

func (u *update) maintain(ctx context.Context, table *catalog.Table, keep map[string]int64) {
	oldest, read := keep[table.Snapshot.ID]
	if !read {
		oldest = table.Snapshot.Version
	}
	if err := table.Snapshot.Maintain(ctx, oldest); err != nil && ctx.Err() == nil {
		u.events.warn("could not clean up `%s`: %s", u.graph.Short(table.Name), diag.From(err)[0].Message)
	}
}
