package runtime

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-data/millrace/internal/connector/files"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/store"
	"github.com/millrace-data/millrace/pipelines/settings"
)

const (
	retrySetting   = "pipelines.maxFlowRetryAttempts"
	defaultRetries = 2
	firstDelay     = time.Second
	longestDelay   = time.Minute
)

// passingFaults are the diagnostics that running again may cure. So may any error that is not a diagnostic.
var passingFaults = []diag.Code{files.Unavailable}

type retryPolicy struct{ retries int }

func newRetryPolicy(config *settings.Settings) (retryPolicy, error) {
	text, stated := config.Configuration[retrySetting]
	retries, err := strconv.Atoi(text)
	switch {
	case stated && (err != nil || retries < 0):
		return retryPolicy{}, diag.Errorf(diag.Span{}, settings.Invalid, "%s must be a count, not %q", retrySetting, text)
	case config.Development:
		return retryPolicy{}, nil
	case stated:
		return retryPolicy{retries}, nil
	default:
		return retryPolicy{defaultRetries}, nil
	}
}

// allows reports whether an attempt, counted from 0, that ended with err is to be followed by another.
func (p retryPolicy) allows(err error, attempt int) bool {
	if err == nil || attempt >= p.retries || errors.Is(err, context.Canceled) || errors.Is(err, store.ErrLeaseLost) {
		return false
	}
	fault, worded := errors.AsType[*diag.Diagnostic](err)
	return !worded || slices.Contains(passingFaults, fault.Code)
}

func (retryPolicy) delay(attempt int) time.Duration {
	return min(firstDelay<<min(attempt, 10), longestDelay)
}

func (p retryPolicy) wait(ctx context.Context, attempt int) error {
	select {
	case <-time.After(p.delay(attempt)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
