package service

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace-data/millrace/internal/catalog/entries"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/sql/googlesql"
	"github.com/millrace-data/millrace/pipelines"
	"github.com/millrace-data/millrace/runtime"
)

// Jobs returns the jobs of the pipeline's storage.
func (s *Served) Jobs() (*Jobs, error) {
	jobs, err := OpenJobs(s.Path, s.options.Overrides, s.options.Resources)
	if err == nil {
		jobs.logs = &s.jobLogs
	}
	return jobs, err
}

// CheckJob plans a query as a confined job, which alone can read a topic. It writes nothing.
func (s *Served) CheckJob(ctx context.Context, now *Snapshot, query string, parameters googlesql.Parameters) (*Job, error) {
	jobs, err := s.Jobs()
	if err != nil {
		return nil, err
	}
	jobs.within = now.Reach()
	const unused = "millrace_editor_check"
	return jobs.Plan(ctx, JobSpec{Name: unused, Table: unused, Query: query, Parameters: parameters})
}

// StartJob runs a job in this process, and returns once it has started. A query that is given is confined, as those of the page are.
func (s *Served) StartJob(ctx context.Context, now *Snapshot, spec JobSpec) (*Job, error) {
	jobs, err := s.Jobs()
	if err != nil {
		return nil, err
	}
	earlier, err := jobs.read(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(spec.Query) != "" || earlier != nil && earlier.Confined {
		jobs.within = now.Reach()
	}
	begun, ended := make(chan *Job, 1), make(chan error, 1)
	log := s.log().With("job", spec.Name)
	s.fleet.tasks.Go(func() {
		watcher := JobWatcher{Detached: true, Started: func(job *Job) { begun <- job }, Observe: func(e event.Event) { LogEvent(log, e) }}
		if job, _, err := jobs.Run(s.fleet.ctx, spec, watcher); job == nil {
			ended <- err
		}
	})
	select {
	case job := <-begun:
		return job, nil
	case err := <-ended:
		return nil, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// resumeJobs starts again the detached jobs whose process ended under them.
func (s *Served) resumeJobs(ctx context.Context) {
	_ = s.With(func(now *Snapshot) error { // The schedule's loop tells of broken settings.
		var listed []*Job
		jobs, err := s.Jobs()
		if err == nil {
			listed, err = jobs.List(ctx)
		}
		for _, job := range listed {
			if job.Detached && job.State == Interrupted {
				_, failure := s.StartJob(ctx, now, JobSpec{Name: job.Name})
				err = errors.Join(err, failure)
			}
		}
		if err != nil && ctx.Err() == nil {
			s.log().Error("a job could not be resumed", "error", now.Settings.Redact(err.Error()))
		}
		return nil
	})
}

// SaveEntry stores the schema of a topic or a fileset. As with settings, it may open nothing new outside the pipeline's folder.
func (s *Served) SaveEntry(ctx context.Context, now *Snapshot, edited entries.Entry) error {
	allowed := s.editableReach()
	for _, pattern := range edited.FilePatterns {
		place, err := now.Settings.Mounts.Resolve(pattern)
		if err == nil && !allowed.Covers(place) {
			err = leadsOutside(now.Settings, place, entries.FileName)
		}
		if err != nil {
			return runtime.Invalid(err)
		}
	}
	return Catalog{now.Settings, now.Runtime}.Set(ctx, edited.Name, func(entry *entries.Entry) {
		edited.Name = entry.Name
		*entry = edited
	})
}

// Projects are those on Google Cloud whose topics and tables the page may list and read.
func (s *Served) Projects() []string { return s.options.Projects }

func (s *Served) reachOf(r *runtime.Runtime, p *pipelines.Pipeline) *pipelines.Reach {
	reach := r.Reach(context.Background(), p)
	for _, project := range s.options.Projects {
		reach.Add(pipelines.BigQueryPlace(project))
	}
	return reach
}
