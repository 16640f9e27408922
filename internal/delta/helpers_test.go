package delta

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/parquet-go/parquet-go"

	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/internal/store"
)

var background = context.Background()

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.Comparer(sameDecimal)); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func sameDecimal(a, b *big.Int) bool { return a.Cmp(b) == 0 }

func refused(t tester, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one that says %q", err, words)
	}
}

func is(t tester, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// fixture is a table with a clock that the test moves.
type fixture struct {
	*Table
	t     tester
	head  *Snapshot
	clock time.Time
}

func newFixture(t testing.TB) *fixture { return fixtureIn(t, t.TempDir()) }

func fixtureIn(t tester, folder string) *fixture {
	f := &fixture{Table: Open(store.Local(folder)), t: t, clock: time.Now().Truncate(time.Second)}
	f.now = func() time.Time { return f.clock }
	return f
}

func idTable(properties map[string]string) *Metadata {
	return &Metadata{Schema: types.Schema{{Name: "id", Type: types.BigInt}}, Properties: properties}
}

func (f *fixture) commit(c Commit) {
	f.t.Helper()
	next, err := f.Commit(background, f.head, c)
	check(f.t, err)
	f.head, f.clock = next, f.clock.Add(time.Second)
}

func (f *fixture) maintain() {
	f.t.Helper()
	check(f.t, f.head.Maintain(background, f.head.Version))
}

// overwrite replaces the table's one file n times, as a materialized view does.
func (f *fixture) overwrite(n int) {
	f.t.Helper()
	for range n {
		f.commit(Commit{Remove: f.head.Files, Add: []NewFile{f.file("")}})
		f.maintain()
	}
}

func (f *fixture) latest() *Snapshot {
	f.t.Helper()
	s, err := f.Snapshot(background)
	check(f.t, err)
	return s
}

func (f *fixture) put(name string, data []byte) {
	f.t.Helper()
	check(f.t, os.MkdirAll(filepath.Dir(f.Location(name)), 0o777))
	check(f.t, os.WriteFile(f.Location(name), data, 0o666))
}

func (f *fixture) exists(name string) bool {
	_, err := os.Stat(f.Location(name))
	return err == nil
}

// file writes a stand-in for a data file of the next commit.
func (f *fixture) file(folder string) NewFile {
	f.t.Helper()
	name := folder + FileName(f.head.NextVersion())
	f.put(name, []byte("x"))
	return NewFile{Path: name, Size: 1, Rows: 1}
}

// rowsFile writes a real data file for the next commit.
func rowsFile[Row any](f *fixture, folder string, rows ...Row) NewFile {
	f.t.Helper()
	var data bytes.Buffer
	check(f.t, parquet.Write(&data, rows))
	name := folder + FileName(f.head.NextVersion())
	f.put(name, data.Bytes())
	return NewFile{Path: name, Size: int64(data.Len()), Rows: int64(len(rows))}
}

// putCommit writes a commit as another program would, with no checks.
func (f *fixture) putCommit(version int64, actions ...action) {
	f.t.Helper()
	data, err := encodeActions(actions)
	check(f.t, err)
	f.put(CommitName(version), data)
}
