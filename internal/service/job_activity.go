package service

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/pipelines"
)

// mostRates is how many of a job's latest rates are reported.
const mostRates = 40

// Activity is how a job's last run is keeping up.
type Activity struct {
	// Rates are oldest first.
	Rates []Rate `json:"rates"`
}

// Rate is the work that a job's query logged at one time, and how long it was since the last.
type Rate struct {
	Time     time.Time `json:"time"`
	Seconds  float64   `json:"seconds"`
	Messages int64     `json:"messages"`
	Written  int64     `json:"rows_written"`
}

// Activity returns a job's throughput.
func (j *Jobs) Activity(_ context.Context, job *Job) (activity Activity, err error) {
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
	return activity, nil
}
