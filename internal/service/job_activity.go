package service

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/delta"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/pipelines"
)

// mostRates is how many of a job's latest rates are reported.
const mostRates = 40

// Activity is how a job's last run is keeping up.
type Activity struct {
	// Rates are oldest first.
	Rates []Rate `json:"rates"`
	// Backlog counts the messages that have landed, and that the query has yet to read. It cannot see those still in the topic.
	Backlog int64 `json:"backlog"`
}

// Rate is the work that a job's query logged at one time, and how long it was since the last.
type Rate struct {
	Time     time.Time `json:"time"`
	Seconds  float64   `json:"seconds"`
	Messages int64     `json:"messages"`
	Written  int64     `json:"rows_written"`
}

// Activity returns a job's throughput and backlog.
func (j *Jobs) Activity(ctx context.Context, job *Job) (activity Activity, err error) {
	tables := j.tables(job.Name)
	result, err := pipelines.TypedName(j.settings, job.Result)
	if err != nil {
		return activity, err
	}
	log := event.Log(tables.EventsFolder(catalog.JobPrefix + job.Name))
	updates, err := log.Updates()
	if err != nil {
		return activity, err
	}
	since := job.Started
	for e, err := range log.Events(slices.Max(append(updates, 0))) {
		if err != nil {
			return activity, err
		}
		if flow := e.Details.Flow; flow != nil && e.Level == event.Metrics && e.Origin.Dataset == result.String() && e.Time.After(since) {
			rate := Rate{Time: e.Time, Seconds: e.Time.Sub(since).Seconds(), Written: flow.Rows.Written}
			// The only rules of a job are those that check each topic's messages.
			for _, rule := range flow.Quality.Expectations {
				rate.Messages += rule.Passed + rule.Failed
			}
			activity.Rates, since = append(activity.Rates[max(0, len(activity.Rates)+1-mostRates):], rate), e.Time
		}
	}
	activity.Backlog, err = backlogOf(ctx, tables, result)
	return activity, err
}

func backlogOf(ctx context.Context, tables *catalog.Catalog, name catalog.Name) (unread int64, err error) {
	reader, err := tables.Table(ctx, name)
	if err != nil {
		return 0, err
	}
	positions := map[string]int64{}
	for _, progress := range reader.Flows {
		for _, position := range progress.Tables {
			positions[position.Table] = position.Version
		}
	}
	landings, err := tables.Landings(ctx)
	for _, landing := range landings {
		landed, err := tables.Table(ctx, landing)
		if err != nil {
			return 0, err
		}
		if landed.Exists() {
			rows, err := rowsAfter(ctx, landed.Snapshot, positions)
			if unread += rows; err != nil {
				return 0, err
			}
		}
	}
	return unread, err
}

func rowsAfter(ctx context.Context, snapshot *delta.Snapshot, positions map[string]int64) (rows int64, err error) {
	version, begun := positions[snapshot.ID]
	if !begun {
		return snapshot.Rows(), nil
	}
	changes, err := snapshot.Changes(ctx, version)
	for _, change := range changes {
		for _, file := range change.Added {
			if file.DataChange {
				rows += file.Rows
			}
		}
	}
	return rows, err
}
