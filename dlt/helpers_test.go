package dlt_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-data/millrace/dlt"
	"github.com/millrace-data/millrace/dlt/dlttest"
)

// subject is a pipeline under test. Any error that a helper meets fails the test.
type subject struct {
	*testing.T
	*dlt.Runtime
}

func start(t *testing.T, declare func(*dlt.Pipeline)) subject {
	t.Parallel()
	return subject{t, dlttest.Open(t, declare, dlt.Options{})}
}

// update returns the technique of each dataset.
func (s subject) update() map[string]string {
	s.Helper()
	result, err := s.Update(s.Context(), dlt.Update{})
	if err != nil {
		s.Fatal(err)
	}
	techniques := map[string]string{}
	for _, flow := range result.Flows {
		techniques[flow.Dataset] = flow.Technique
	}
	return techniques
}

// rows returns a table's rows as JSON, sorted.
func (s subject) rows(from string) []string {
	s.Helper()
	rows, err := dlt.Query[string](s.Context(), s.Runtime, "SELECT to_json(struct(*)) FROM "+from)
	if err != nil {
		s.Fatal(err)
	}
	slices.Sort(rows)
	return rows
}

func (s subject) has(from string, want ...string) {
	s.Helper()
	if got := s.rows(from); !slices.Equal(got, want) {
		s.Errorf("%s has %s, want %s", from, got, want)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

// gives returns a source's function that yields some rows.
func gives[T any](rows ...T) func(context.Context, func(T) error) error {
	return func(_ context.Context, yield func(T) error) error {
		for _, row := range rows {
			if err := yield(row); err != nil {
				return err
			}
		}
		return nil
	}
}
