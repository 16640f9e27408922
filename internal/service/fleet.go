package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/pipelines/settings"
	"github.com/millrace-data/millrace/runtime"
)

// Fleet is the pipelines that one process serves.
type Fleet struct {
	// Workspace is the folder in which new pipelines get theirs.
	Workspace string

	options Options
	ctx     context.Context
	stop    context.CancelFunc
	// loops may start tasks, so they end first.
	loops, tasks sync.WaitGroup
	metrics      *metrics
	// editing is held while settings are checked and saved.
	editing sync.Mutex

	mutex     sync.Mutex
	pipelines []*Served
	operating bool
}

// OpenFleet finds the pipelines at some paths. A folder that only holds pipelines' folders stands for them all.
func OpenFleet(paths []string, options Options) (*Fleet, error) {
	f := newFleet(options)
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		members, isWorkspace := workspaceMembers(path)
		if !isWorkspace {
			members = []string{path}
		} else if f.Workspace == "" {
			f.Workspace = path
		}
		for _, member := range members {
			// One member's broken settings must not keep the others' schedules from running.
			if _, err := settings.Load(member, options.Overrides); err != nil && !isWorkspace {
				return nil, runtime.Invalid(err)
			}
			f.add(member)
		}
	}
	if f.Workspace == "" {
		f.Workspace = filepath.Dir(f.pipelines[0].Dir)
	}
	return f, nil
}

// FleetOfOne serves one pipeline, even while its settings are wrong.
func FleetOfOne(path string, options Options) (*Fleet, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := newFleet(options)
	f.Workspace = filepath.Dir(f.add(path).Dir)
	return f, nil
}

func newFleet(options Options) *Fleet {
	f := &Fleet{options: options, metrics: newMetrics()}
	f.ctx, f.stop = context.WithCancel(context.Background())
	f.metrics.registry.MustRegister(newJobMetrics(f))
	return f
}

func settingsFiles(dir string) (paths []string) {
	for _, stem := range []string{"millrace", "databricks", "spark-pipeline"} {
		paths = append(paths, filepath.Join(dir, stem+".yml"), filepath.Join(dir, stem+".yaml"))
	}
	return paths
}

func hasSettings(dir string) bool { return stampOf(settingsFiles(dir)) != stampOf(nil) }

func workspaceMembers(dir string) (members []string, isWorkspace bool) {
	entries, err := os.ReadDir(dir)
	if err != nil || hasSettings(dir) {
		return nil, false
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.EqualFold(filepath.Ext(path), ".sql") {
			return nil, false
		}
		if !strings.HasPrefix(entry.Name(), ".") && hasSettings(path) {
			members = append(members, path)
		}
	}
	return members, len(members) > 0 || len(entries) == 0
}

func (f *Fleet) newServed(path string) *Served {
	s := &Served{Path: path, Dir: path, fleet: f, options: f.options}
	s.options.Declare = nil
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		s.Dir = filepath.Dir(path)
	}
	return s
}

func (f *Fleet) add(path string) *Served {
	s := f.newServed(path)
	name := filepath.Base(s.Dir)
	if config, err := settings.Load(path, f.options.Overrides); err == nil && config.Name != settings.DefaultName {
		name = config.Name
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if i := slices.IndexFunc(f.pipelines, func(other *Served) bool { return other.Path == path }); i >= 0 {
		return f.pipelines[i]
	}
	s.ID = slug(name)
	for n := 2; slices.ContainsFunc(f.pipelines, func(other *Served) bool { return other.ID == s.ID }); n++ {
		s.ID = fmt.Sprintf("%s-%d", slug(name), n)
	}
	s.development = f.newServed(path)
	s.development.ID, s.development.options.Overrides.Development = s.ID, true
	if len(f.pipelines) == 0 {
		s.options.Declare, s.development.options.Declare = f.options.Declare, f.options.Declare
	}
	if f.pipelines = append(f.pipelines, s); f.operating {
		f.operate(s)
	}
	return s
}

// slug makes a name safe as one segment of an address or a path.
func slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	if len(words) == 0 {
		return settings.DefaultName
	}
	return strings.Join(words, "-")
}

// Pipelines returns the pipelines in the order in which they were added.
func (f *Fleet) Pipelines() []*Served {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.pipelines)
}

const starterSQL = `-- Declare this pipeline's datasets here, or in other .sql files in this folder.
CREATE OR REFRESH MATERIALIZED VIEW example
AS SELECT id, id * id AS square FROM range(10);
`

// Create makes a pipeline in a new folder of the workspace, from the values of its settings.
func (f *Fleet) Create(ctx context.Context, values json.RawMessage) (*Served, error) {
	var named struct{ Name string }
	if json.Unmarshal(values, &named) != nil || strings.TrimSpace(named.Name) == "" {
		return nil, runtime.Invalid(diag.Errorf(diag.Span{}, settings.Invalid, "a new pipeline needs a `name`"))
	}
	dir := filepath.Join(f.Workspace, slug(named.Name))
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil, diag.Errorf(diag.Span{}, Conflict, "%s is already there", dir).WithHint("choose another name")
	} else if err != nil {
		return nil, err
	}
	draft := f.newServed(dir)
	defer draft.close()
	err := os.WriteFile(filepath.Join(dir, "pipeline.sql"), []byte(starterSQL), 0o666)
	if err == nil {
		err = draft.SaveSettings(ctx, "", values)
	}
	if err != nil {
		_ = os.RemoveAll(dir) // It holds only what was just put there, and the first error is the one to tell.
		return nil, err
	}
	return f.add(dir), nil
}

// Operate starts what goes on unasked: schedules, interrupted jobs, alerts on stale tables, and metrics.
func (f *Fleet) Operate() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.operating = true
	for _, s := range f.pipelines {
		f.operate(s)
	}
}

func (f *Fleet) operate(s *Served) {
	f.metrics.follow(s)
	f.loops.Go(func() { s.keepSchedule(f.ctx) })
	f.loops.Go(func() { s.resumeJobs(f.ctx) })
	f.loops.Go(func() { s.watchStaleness(f.ctx) })
}

// Close stops the updates that are running, and waits for them.
func (f *Fleet) Close() {
	f.stop()
	f.loops.Wait()
	for _, s := range f.Pipelines() {
		s.close()
		s.development.close()
	}
	f.tasks.Wait()
}

func (s *Served) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.retire()
}
