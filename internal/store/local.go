package store

// A file appears under its name only when its bytes are on disk: it is staged under another
// name, synced, and then linked or renamed. Staging happens in the root, so that what a
// killed writer leaves behind is found without listing any large folder below it.

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/robustio"

	"github.com/millrace-data/millrace/internal/store/crash"
)

const stagedPrefix = ".millrace-staged-"

// IsStaged reports whether name is a file that a write had not yet put in place.
// It is garbage once its writer has ended.
func IsStaged(name string) bool { return strings.HasPrefix(name, stagedPrefix) }

// Local is the Store in a local folder, which is made by the first write.
type Local string

// Location implements Store.
func (l Local) Location(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(l), filepath.FromSlash(name))
}

// List implements Store.
func (l Local) List(_ context.Context, folder string) ([]Object, error) {
	entries, err := os.ReadDir(l.Location(folder))
	if IsAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	objects := make([]Object, 0, len(entries))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			objects = append(objects, describe(path.Join(folder, entry.Name()), info))
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Stat implements Store.
func (l Local) Stat(_ context.Context, name string) (Object, error) {
	info, err := os.Stat(l.Location(name))
	if err != nil {
		return Object{}, err
	}
	return describe(name, info), nil
}

// Read implements Store.
func (l Local) Read(_ context.Context, name string) ([]byte, error) {
	return robustio.ReadFile(l.Location(name))
}

// Create implements Store.
func (l Local) Create(ctx context.Context, name string, data []byte, after ...string) error {
	return l.write(ctx, name, data, after, os.Link)
}

// Replace implements Store. On Windows it and a Read of the same file wait for each other.
func (l Local) Replace(ctx context.Context, name string, data []byte) error {
	return l.write(ctx, name, data, nil, robustio.Rename)
}

// Delete implements Store. It follows no symbolic link out of the folder.
func (l Local) Delete(_ context.Context, name string) error {
	root, err := os.OpenRoot(string(l))
	if err != nil {
		return unlessMissing(err)
	}
	return errors.Join(unlessMissing(root.Remove(filepath.FromSlash(name))), root.Close())
}

func (l Local) write(ctx context.Context, name string, data []byte, after []string, place func(from, to string) error) error {
	if !filepath.IsLocal(name) {
		return &fs.PathError{Op: "write", Path: name, Err: fs.ErrInvalid}
	}
	target := l.Location(name)
	pending := l.withFolders(after)
	if _, err := os.Stat(filepath.Dir(target)); err != nil {
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		pending = append(pending, l.withFolders([]string{path.Dir(name)})[1:]...)
		pending = append(pending, foldersAbove(string(l))...)
	}
	staged := l.Location(stagedPrefix + rand.Text())
	defer func() { _ = os.Remove(staged) }() // One that stays is swept later.
	if err := os.WriteFile(staged, data, 0o666); err != nil {
		return err
	}
	crash.Point("staged " + name)
	if err := syncAll(append(pending, staged)); err != nil {
		return err
	}
	crash.Point("synced " + name)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := place(staged, target); err != nil {
		return err
	}
	crash.Point("placed " + name)
	return syncOne(filepath.Dir(target))
}

func describe(name string, info fs.FileInfo) Object {
	return Object{Name: name, Size: info.Size(), Modified: info.ModTime(), Folder: info.IsDir()}
}

// invalidName is Windows' ERROR_INVALID_NAME, which a path with a * in it gets.
const invalidName = syscall.Errno(123)

// IsAbsent reports whether an error says that nothing is at a local path, or that nothing could be.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) ||
		runtime.GOOS == "windows" && errors.Is(err, invalidName)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
