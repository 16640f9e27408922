package store

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Sync makes files that another program wrote durable, and the folders that lead to them from the root.
func (l Local) Sync(names ...string) error { return syncAll(l.withFolders(names)) }

// withFolders returns the location of each file, followed by those of its folders up to the root.
func (l Local) withFolders(names []string) []string {
	var locations []string
	for _, name := range names {
		locations = append(locations, l.Location(name))
		for name != path.Dir(name) {
			name = path.Dir(name)
			locations = append(locations, l.Location(name))
		}
	}
	return locations
}

// rooted holds the folders whose own ancestors this process has synced.
var rooted sync.Map

// foldersAbove returns the folders to sync for a new store to survive a power cut. Whoever
// made its root may have made any of them, but stores that share a parent pay for the rest once.
func foldersAbove(root string) []string {
	folder := filepath.Dir(root)
	folders := []string{folder}
	if _, seen := rooted.LoadOrStore(folder, true); seen {
		return folders
	}
	for folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}

// syncAll syncs side by side, so that one commit of the file system's journal serves them all.
func syncAll(locations []string) error {
	slices.Sort(locations)
	var group errgroup.Group
	group.SetLimit(16)
	for _, location := range slices.Compact(locations) {
		group.Go(func() error { return syncOne(location) })
	}
	return group.Wait()
}

func syncOne(location string) error {
	mode := os.O_RDONLY
	if runtime.GOOS == "windows" {
		mode = os.O_WRONLY // Windows syncs only what is open for writing, and so no folder.
	}
	file, err := os.OpenFile(location, mode, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err != nil && cannotSyncFolder(location, err) {
		return nil
	}
	return err
}

// cannotSyncFolder tells a folder that we may not open, or whose file system
// does not sync folders, from a failing disk.
func cannotSyncFolder(location string, cause error) bool {
	info, err := os.Stat(location)
	return err == nil && info.IsDir() && !errors.Is(cause, syscall.EIO) && !errors.Is(cause, syscall.ENOSPC)
}
