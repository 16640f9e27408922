package web

import (
	"context"
	"net/http"

	"github.com/millrace-data/millrace/internal/service"
	"github.com/millrace-data/millrace/pipelines"
)

// onJobs adapts a handler of the jobs in a pipeline's storage.
func onJobs(handle func(*call, *service.Jobs) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		jobs, err := c.served.Jobs()
		if err != nil {
			return nil, err
		}
		return handle(c, jobs)
	}
}

func listJobs(c *call, jobs *service.Jobs) (any, error) { return jobs.List(c.Context()) }

func getJob(c *call, jobs *service.Jobs) (any, error) {
	report, err := jobs.Show(c.Context(), c.PathValue("name"))
	if err != nil {
		return nil, err
	}
	activity, err := jobs.Activity(c.Context(), report.Job)
	if err != nil {
		return nil, err
	}
	result, err := pipelines.TypedName(jobs.Settings(), report.Result)
	return struct {
		*service.JobReport
		service.Activity
		// Reference is the job's table, as SQL must write it.
		Reference string `json:"reference"`
	}{report, activity, reference(jobs.Settings(), result)}, err
}

func createJob(c *call, now *service.Snapshot) (any, error) {
	var spec service.JobSpec
	if err := c.read(&spec); err != nil {
		return nil, err
	}
	c.status = http.StatusCreated
	return c.served.StartJob(c.Context(), now, spec)
}

func stopJob(stop func(*service.Jobs, context.Context, string) (*service.Job, error)) func(*call) (any, error) {
	return onJobs(func(c *call, jobs *service.Jobs) (any, error) { return stop(jobs, c.Context(), c.PathValue("name")) })
}
