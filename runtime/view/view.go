// Package view keeps a materialized view equal to its query.
package view

import (
	"context"

	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/runtime/batch"
)

// Refresh brings a materialized view up to date.
func Refresh(ctx context.Context, b *batch.Batch) error {
	b.Technique = event.Full
	b.Truncate()
	b.Own.ClearAll("")
	return b.Insert(ctx, b.Flow.Plan, b.Flow.Rules)
}
