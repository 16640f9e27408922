package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/millrace-data/millrace/internal/connector/bigquery"
	"github.com/millrace-data/millrace/internal/connector/files/location"
	"github.com/millrace-data/millrace/internal/connector/pubsub"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/store"
	"github.com/millrace-data/millrace/pipelines"
	"github.com/millrace-data/millrace/pipelines/settings"
	"github.com/millrace-data/millrace/runtime"
)

// Conflict is the code of a change that something else has got in the way of.
const Conflict diag.Code = "CONFLICT"

// SaveSettings replaces the values of millrace.yml, if they are sound and the file is still at the revision that was edited.
func (s *Served) SaveSettings(ctx context.Context, revision string, values json.RawMessage) error {
	s.fleet.editing.Lock()
	defer s.fleet.editing.Unlock()
	document, err := settings.OpenDocument(s.Dir)
	if err != nil {
		return runtime.Invalid(err)
	}
	if document.Revision != revision {
		return diag.Errorf(diag.Span{}, Conflict, "%s has changed since it was opened", filepath.Base(document.Path)).WithHint("open the settings again")
	}
	text, err := document.Edit(values)
	if err == nil {
		err = s.checkDraft(ctx, text)
	}
	if err != nil {
		return runtime.Invalid(err)
	}
	return store.Open(s.Dir).Replace(ctx, filepath.Base(document.Path), []byte(text))
}

// checkDraft also keeps an edit from being a way round the confinement of queries: it may open nothing new outside the pipeline's folder.
func (s *Served) checkDraft(ctx context.Context, text string) (err error) {
	overrides := s.options.Overrides
	overrides.Draft = text
	draft, err := settings.Load(s.Path, overrides)
	if err != nil {
		return err
	}
	if _, err := pipelines.NewSession(draft); err != nil {
		return err
	}
	if err := CheckSettings(draft); err != nil {
		return err
	}
	if err := s.checkOutlets(draft); err != nil {
		return err
	}
	allowed, r := s.editableReach(), runtime.New(draft, s.options.Resources)
	r.Declare = s.options.Declare
	defer func() { err = errors.Join(err, r.Close()) }()
	for _, place := range append(sourcePlaces(draft), r.Reach(ctx, r.Load()).Places...) {
		if !allowed.Covers(place) {
			return leadsOutside(draft, place, "millrace.yml")
		}
	}
	return nil
}

// editableReach is where an edit may lead: into the pipeline's folder, and wherever the pipeline already does.
func (s *Served) editableReach() *pipelines.Reach {
	allowed := &pipelines.Reach{}
	allowed.Add(settings.Location{Base: s.Dir})
	_ = s.With(func(now *Snapshot) error { // Broken settings reach nowhere.
		allowed.Add(append(sourcePlaces(now.Settings), now.Reach().Places...)...)
		return nil
	})
	return allowed
}

func leadsOutside(config *settings.Settings, place settings.Location, file string) error {
	return diag.Errorf(diag.Span{}, pipelines.OutOfReach, "this leads to %s, which is outside the pipeline's folder", config.Redact(location.Redact(place.Path()))).
		WithHint("make this change in %s itself", file)
}

func (s *Served) checkOutlets(draft *settings.Settings) error {
	var known []string
	_ = s.With(func(now *Snapshot) error { // Broken settings have none.
		known = outletsOf(now.Settings)
		return nil
	})
	if slices.ContainsFunc(outletsOf(draft), func(outlet string) bool { return !slices.Contains(known, outlet) }) {
		return diag.Errorf(diag.Span{}, pipelines.OutOfReach, "this adds or changes a sink or an endpoint, which leads outside the pipeline's folder").
			WithHint("make this change in millrace.yml itself")
	}
	return nil
}

// outletsOf lists where settings send rows or credentials.
func outletsOf(config *settings.Settings) (outlets []string) {
	for _, sink := range config.Sinks {
		outlets = append(outlets, fmt.Sprintf("%q %q %q %q", sink.From, sink.To, sink.Disposition, sink.Options))
	}
	for _, key := range []string{pubsub.EndpointSetting, bigquery.EndpointSetting} {
		if endpoint := config.Configuration[key]; endpoint != "" {
			outlets = append(outlets, key+" "+endpoint)
		}
	}
	return outlets
}

func sourcePlaces(config *settings.Settings) (places []settings.Location) {
	sources, _ := config.Sources() // Missing sources are a fault of the pipeline, which may be saved unfinished.
	for _, source := range sources {
		places = append(places, settings.Location{Base: source.Path})
	}
	return places
}

// Validate is the runtime's, and CheckSettings besides.
func Validate(ctx context.Context, r *runtime.Runtime, p *pipelines.Pipeline) error {
	err, faults := r.Validate(ctx, p), diag.From(CheckSettings(p.Settings))
	for _, notification := range p.Settings.Notifications {
		if _, unknown := p.Select(notification.Thresholds.Datasets); len(p.Faults) == 0 {
			faults.Add(diag.Span{}, unknown)
		}
	}
	if len(faults) == 0 {
		return err
	}
	return runtime.Invalid(append(faults, diag.From(err)...))
}

// CheckSettings reports what is wrong with a pipeline's schedule and the addresses of its notifications.
func CheckSettings(config *settings.Settings) error {
	var faults diag.List
	_, err := parseSchedule(config.Schedule)
	faults.Add(diag.Span{}, err)
	for _, notification := range config.Notifications {
		faults.Add(diag.Span{}, checkAddresses(notification))
	}
	return faults.Err()
}
