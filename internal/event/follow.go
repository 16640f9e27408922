package event

import (
	"context"
	"time"

	"github.com/gofrs/flock"

	"github.com/millrace-data/millrace/internal/store"
)

// The writer of a local log holds a lock, so that readers can tell an update that runs from one that was killed.
// It is not the pipeline's lock, since testing that one could make a starting update find it taken.
func (l Log) presence() *flock.Flock { return flock.New(string(l) + ".lock") }

// announce takes the lock, waiting out readers that are testing it. Failing to costs only what readers show.
func (l Log) announce() *flock.Flock {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	lock := l.presence()
	_, _ = lock.TryLockContext(ctx, time.Millisecond)
	return lock
}

// Abandoned reports whether it is certain that nothing is writing the log. On object storage it never is.
func (l Log) Abandoned() bool {
	if store.IsRemote(string(l)) {
		return false
	}
	lock := l.presence()
	free, _ := lock.TryRLock()
	return free && lock.Unlock() == nil
}

// Size returns the length in bytes of an update's events, which is zero if there are none.
func (l Log) Size(update int64) int64 {
	info, _ := l.folder().Stat(context.Background(), fileName(update))
	return info.Size
}
