package runtime

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/store"
	"github.com/millrace-data/millrace/internal/watch"
)

// alarm wakes one table. Any number of rings before it is heard count as one.
type alarm chan struct{}

func (a alarm) ring() {
	select {
	case a <- struct{}{}:
	default:
	}
}

// alarms knows whom to wake when a table or a local folder changes.
type alarms struct {
	warn func(format string, args ...any)
	// watcher is nil if the system would not give one.
	watcher *watch.Watcher
	warned  sync.Once

	mutex   sync.Mutex
	byTable map[catalog.Name][]alarm
	byPath  map[string][]alarm
}

func newAlarms(warn func(string, ...any)) *alarms {
	a := &alarms{warn: warn, byTable: map[catalog.Name][]alarm{}, byPath: map[string][]alarm{}}
	var err error
	a.watcher, err = watch.New(nil)
	a.check(err)
	return a
}

func (a *alarms) check(err error) {
	if err != nil {
		a.warned.Do(func() { a.warn("%v; new files are still looked for at each trigger interval", err) })
	}
}

// subscribe reports whether the alarm is new to the key.
func subscribe[Key comparable](a *alarms, table map[Key][]alarm, key Key, alarm alarm) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if slices.Contains(table[key], alarm) {
		return false
	}
	table[key] = append(table[key], alarm)
	return true
}

func (a *alarms) watchTable(name catalog.Name, alarm alarm) { subscribe(a, a.byTable, name, alarm) }

func (a *alarms) watchPath(location string, alarm alarm) {
	if a.watcher == nil || store.IsRemote(location) {
		return
	}
	if path, err := filepath.Abs(location); err == nil && subscribe(a, a.byPath, path, alarm) {
		a.check(a.watcher.Add(path))
		alarm.ring() // The path was listed before it was watched.
	}
}

func (a *alarms) tableChanged(name catalog.Name) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, alarm := range a.byTable[name] {
		alarm.ring()
	}
}

// listen passes on the changes of files until ctx ends.
func (a *alarms) listen(ctx context.Context) {
	if a.watcher == nil {
		return
	}
	defer func() { _ = a.watcher.Close() }()
	for {
		changed, err := a.watcher.Wait(ctx)
		if ctx.Err() != nil {
			return
		}
		a.check(err)
		a.pathsChanged(changed)
	}
}

func (a *alarms) pathsChanged(changed []string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for root, alarms := range a.byPath {
		if slices.ContainsFunc(changed, func(path string) bool { return watch.Contains(root, path) || watch.Contains(path, root) }) {
			for _, alarm := range alarms {
				alarm.ring()
			}
		}
	}
}
