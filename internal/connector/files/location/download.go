package location

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	storage "github.com/millrace-data/millrace/internal/store"
)

// parallelDownloads bounds the files that are fetched at once.
const parallelDownloads = 8

// DownloadError is the failure to fetch one file.
type DownloadError struct {
	File File
	Err  error
}

func (e *DownloadError) Error() string { return e.File.Path + ": " + e.Err.Error() }
func (e *DownloadError) Unwrap() error { return e.Err }

// Download returns a local path for each file, at its listed version. Remote files are
// copied into a new folder under scratch, which the caller removes; local ones stay where they are.
func (l *Location) Download(ctx context.Context, files []File, scratch string) (paths []string, err error) {
	paths = make([]string, len(files))
	if l.IsLocal() {
		for i, file := range files {
			paths[i] = file.Path
		}
		return paths, nil
	}
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return nil, err
	}
	if scratch, err = os.MkdirTemp(scratch, "download-"); err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for i, file := range files {
		// A key may be no valid name here, so only a plain extension is kept.
		paths[i] = filepath.Join(scratch, strconv.Itoa(i))
		if extension := strings.ToLower(path.Ext(file.Key)); len(extension) < 10 && strings.Trim(extension, ".abcdefghijklmnopqrstuvwxyz0123456789") == "" {
			paths[i] += extension
		}
		group.Go(func() error {
			content, err := l.Open(ctx, file, 0)
			if err == nil {
				err = storage.Save(paths[i], content)
			}
			if err != nil {
				return &DownloadError{file, err}
			}
			return nil
		})
	}
	return paths, group.Wait()
}
