package runtime

// Another process stops an update by leaving a note in the storage, which names that one update. No process is
// signalled, so it works across machines and users, and takes the right to write the storage and nothing more.

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/store"
)

const stopNote = "stop"

// ErrStopped is what ends an update that was asked to stop. It is a context.Canceled.
var ErrStopped error = stopped{}

type stopped struct{}

func (stopped) Error() string { return "the update was stopped from the page or its API" }
func (stopped) Unwrap() error { return context.Canceled }

// RequestStop asks an update to stop, whichever process runs it. It does not wait.
func (r *Runtime) RequestStop(ctx context.Context, updateID string) error {
	return r.catalog().SaveNote(ctx, stopNote, updateID)
}

// StopInterval is how often an update looks for a request to stop.
func (r *Runtime) StopInterval() time.Duration {
	if store.IsRemote(r.settings.Storage()) {
		return 3 * time.Second
	}
	return 250 * time.Millisecond
}

// untilStopped returns a context that ends when the update is asked to stop. The caller must call release.
func (u *update) untilStopped(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(u.StopInterval()):
			}
			// A look that fails is made again.
			if id, _ := catalog.ReadNote[string](ctx, u.tables, stopNote); id == u.events.origin.UpdateID {
				cancel(ErrStopped)
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		listener.Wait()
	}
}

// Recover clears up after an update that was killed, and ends its event log, as the next update would.
func (r *Runtime) Recover(ctx context.Context) (err error) {
	u := &update{Runtime: r, tables: r.catalog()}
	unlock, err := u.tables.Lock(ctx, r.settings.Name, "a recovery")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	if u.record, err = u.tables.Pipeline(ctx); err != nil || !u.record.Unfinished {
		return err
	}
	return u.recover(ctx)
}
