package store_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/millrace-data/millrace/internal/store"
)

func want(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func TestOneCreateWins(t *testing.T) {
	s := store.Local(filepath.Join(t.TempDir(), "new", "table"))
	results := make([]error, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = s.Create(t.Context(), "log/0", []byte(strconv.Itoa(i))) })
	}
	group.Wait()
	data, err := s.Read(t.Context(), "log/0")
	want(t, err, nil)
	for i, err := range results {
		if strconv.Itoa(i) == string(data) {
			want(t, err, nil)
		} else {
			want(t, err, fs.ErrExist)
		}
	}
	if objects, err := s.List(t.Context(), "."); err != nil || len(objects) != 1 || !objects[0].Folder {
		t.Fatalf("the root holds %v, %v; want only the log folder", objects, err)
	}
}

func TestReplaceListDelete(t *testing.T) {
	s, ctx := store.Local(t.TempDir()), t.Context()
	want(t, s.Replace(ctx, "a/b", []byte("one")), nil)
	want(t, s.Replace(ctx, "a/b", []byte("three")), nil)
	if objects, err := s.List(ctx, "a"); err != nil || len(objects) != 1 || objects[0].Name != "a/b" || objects[0].Size != 5 {
		t.Fatalf("listed %v, %v", objects, err)
	}
	want(t, s.Delete(ctx, "a/b"), nil)
	want(t, s.Delete(ctx, "a/b"), nil)
	_, err := s.Stat(ctx, "a/b")
	want(t, err, fs.ErrNotExist)
	_, err = s.List(ctx, "missing")
	want(t, err, nil)
}

func TestFailedCreateLeavesNoFile(t *testing.T) {
	s := store.Local(t.TempDir())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	want(t, s.Create(cancelled, "0", nil), context.Canceled)
	want(t, s.Create(t.Context(), "0", nil, "unwritten"), fs.ErrNotExist)
	if objects, err := s.List(t.Context(), "."); err != nil || len(objects) > 0 {
		t.Fatalf("left %v, %v", objects, err)
	}
}

func TestNothingOutsideIsChanged(t *testing.T) {
	outer, ctx := store.Local(t.TempDir()), t.Context()
	want(t, outer.Create(ctx, "precious", nil), nil)
	s := store.Local(outer.Location("inner"))
	want(t, s.Create(ctx, "0", nil), nil)
	want(t, os.Symlink("..", s.Location("link")), nil)
	want(t, s.Replace(ctx, "../precious", nil), fs.ErrInvalid)
	for _, name := range []string{"../precious", "link/precious", outer.Location("precious")} {
		if s.Delete(ctx, name) == nil {
			t.Errorf("deleted %s", name)
		}
	}
	_, err := outer.Stat(ctx, "precious")
	want(t, err, nil)
}
