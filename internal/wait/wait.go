// Package wait is a sleep that a context can end.
package wait

import (
	"context"
	"time"
)

// For returns after so long, or at once with the cause if ctx has ended.
func For(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
	return context.Cause(ctx)
}
