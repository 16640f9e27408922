package input

// A flow has one ledger, of files by name, whatever paths its query lists. So
// editing a path from `in` to `in/*.csv` reads nothing twice. A file that two
// of the flow's streams list goes to both in the same batch.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/files"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/pipelines"
)

// FileOverwritten is the code of a file that changed after a stream had read it.
const FileOverwritten diag.Code = "FILE_OVERWRITTEN"

// FileStream delivers each file of a path once.
type FileStream struct {
	*Files
	span diag.Span
}

// News implements Input.
func (s *FileStream) News() string {
	if len(s.Taken) == 0 {
		return ""
	}
	return fmt.Sprintf("%s has new files", s.Source.Reader)
}

// sighting is a file as one stream lists it.
type sighting struct {
	stream *FileStream
	name   string
	file   files.File
}

func (s sighting) entry(ctx context.Context) (catalog.SeenFile, error) {
	sum, err := s.stream.Source.Reader.Checksum(ctx, s.file)
	return catalog.SeenFile{Name: s.name, Size: s.file.Size, Modified: s.file.ModTime.UnixNano(), Checksum: sum}, err
}

func entriesOf(ctx context.Context, sightings []sighting) ([]catalog.SeenFile, error) {
	entries := make([]catalog.SeenFile, len(sightings))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range sightings {
		group.Go(func() (err error) {
			entries[i], err = s.entry(ctx)
			return err
		})
	}
	return entries, group.Wait()
}

type ledger struct {
	streams []*FileStream
	// waiting is oldest first, and taken is the current batch.
	waiting, taken []sighting
	// restated are entries to store for files that are not to be read.
	restated []catalog.SeenFile
}

func openLedger(ctx context.Context, reader Reader, streams []*FileStream) (*ledger, error) {
	l := &ledger{streams: streams}
	var seen catalog.Ledger
	if len(streams) > 0 && reader.Progress != nil {
		var err error
		if seen, err = reader.Table.Ledger(ctx, reader.Flow); err != nil {
			return nil, err
		}
	}
	for _, stream := range streams {
		if err := l.sort(ctx, stream, reader.Progress, seen); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(l.waiting, func(a, b sighting) int {
		return cmp.Or(a.file.ModTime.Compare(b.file.ModTime), strings.Compare(a.name, b.name))
	})
	return l, nil
}

// sort decides which of a stream's files are to be read. Only a file that might have been read before is hashed here.
func (l *ledger) sort(ctx context.Context, stream *FileStream, progress *catalog.Progress, seen catalog.Ledger) error {
	source := stream.Source
	options := source.Reader.Streaming()
	// Under a path that is new to the flow, a file may be an old one that has moved.
	moved := map[likeness]bool{}
	if progress != nil && !slices.Contains(progress.Streams, source.Key()) {
		moved = vanished(seen, l.streams)
	}
	var doubtful []sighting
	for _, file := range source.Unsettled(seen) {
		s := sighting{stream, source.NameOf(file), file}
		if seen.Has(s.name) || len(moved) > 0 || progress == nil && source.SkipsExisting() {
			doubtful = append(doubtful, s)
		} else {
			l.waiting = append(l.waiting, s)
		}
	}
	entries, err := entriesOf(ctx, doubtful)
	if err != nil {
		return err
	}
	var overwritten []string
	for i, entry := range entries {
		old, known := seen[entry.Name]
		switch {
		case progress == nil || known && old.Checksum == entry.Checksum || !known && moved[likenessOf(entry)]:
			entry.Moved = old.Moved || progress != nil && !known
			l.restated = append(l.restated, entry)
		case !known || options.AllowOverwrites != nil && *options.AllowOverwrites:
			l.waiting = append(l.waiting, doubtful[i])
		case options.AllowOverwrites != nil:
			entry.Checksum = old.Checksum
			l.restated = append(l.restated, entry)
		default:
			overwritten = append(overwritten, entry.Name)
		}
	}
	return overwrittenFault(stream, overwritten)
}

func overwrittenFault(stream *FileStream, names []string) error {
	if len(names) == 0 {
		return nil
	}
	fault := diag.Errorf(stream.span, FileOverwritten, "%s has changed since this stream read it", names[0]).
		WithHint("set allowOverwrites => true to read it again as new rows, or false to ignore the change; or rebuild the table with --full-refresh")
	if len(names) > 1 {
		fault.WithNote("so have %d more files", len(names)-1)
	}
	return fault
}

// likeness is what a file keeps when its folder moves.
type likeness struct{ base, checksum string }

func likenessOf(entry catalog.SeenFile) likeness {
	return likeness{path.Base(entry.Name), entry.Checksum}
}

// vanished returns the files that have been read, and that no stream lists under their old names.
func vanished(seen catalog.Ledger, streams []*FileStream) map[likeness]bool {
	seen = maps.Clone(seen)
	for _, stream := range streams {
		for _, file := range stream.Source.Listing {
			delete(seen, stream.Source.NameOf(file))
		}
	}
	gone := make(map[likeness]bool, len(seen))
	for _, entry := range seen {
		gone[likenessOf(entry)] = true
	}
	return gone
}

// Lost returns the names in a ledger that no source lists, unless one lists a file of that name and those bytes in another folder.
func Lost(ctx context.Context, seen catalog.Ledger, sources []*pipelines.FileSource) ([]string, error) {
	missing := maps.Clone(seen)
	for _, source := range sources {
		for _, file := range source.Listing {
			delete(missing, source.NameOf(file))
		}
	}
	wanted := map[string]bool{}
	for name := range missing {
		wanted[path.Base(name)] = true
	}
	var candidates []sighting
	for _, source := range sources {
		stream := &FileStream{Files: &Files{Source: source}}
		for _, file := range source.Listing {
			// A file that is in the ledger beside a missing twin was read as rows of its own, unless the twin moved there.
			name := source.NameOf(file)
			if old, known := seen[name]; wanted[path.Base(name)] && (!known || old.Moved) {
				candidates = append(candidates, sighting{stream, name, file})
			}
		}
	}
	entries, err := entriesOf(ctx, candidates)
	found := map[likeness]bool{}
	for _, entry := range entries {
		found[likenessOf(entry)] = true
	}
	maps.DeleteFunc(missing, func(_ string, entry catalog.SeenFile) bool { return found[likenessOf(entry)] })
	return slices.Collect(maps.Keys(missing)), err
}

func (l *ledger) take(whole bool) {
	mostFiles, mostBytes := l.limits(whole)
	count := 0
	for size := int64(0); count < len(l.waiting); count++ {
		next := l.waiting[count]
		size += next.file.Size
		if count > 0 && next.name != l.waiting[count-1].name && (count >= mostFiles || size > mostBytes) {
			break
		}
	}
	l.taken, l.waiting = l.waiting[:count], l.waiting[count:]
	for _, stream := range l.streams {
		stream.Taken = nil
	}
	for _, s := range l.taken {
		s.stream.Taken = append(s.stream.Taken, s.file)
	}
}

func (l *ledger) limits(whole bool) (mostFiles int, mostBytes int64) {
	mostFiles, mostBytes = math.MaxInt, math.MaxInt64
	for _, stream := range l.streams {
		if options := stream.Source.Reader.Streaming(); !whole {
			mostFiles = min(mostFiles, cmp.Or(options.MaxFilesPerTrigger, batchFiles))
			mostBytes = min(mostBytes, cmp.Or(options.MaxBytesPerTrigger, batchBytes))
		}
	}
	return mostFiles, mostBytes
}

func (l *ledger) record(ctx context.Context, table *catalog.Table, progress *catalog.Progress) error {
	entries, err := entriesOf(ctx, l.taken)
	if entries, l.restated = append(l.restated, entries...), nil; err != nil || len(entries) == 0 {
		return err
	}
	stored := progress.State[catalog.LedgerState].Files
	merging := catalog.WorthMerging(stored, func(f catalog.StateFile) int64 { return f.Size })
	older, err := table.ReadLedger(ctx, merging)
	if err != nil {
		return err
	}
	file, err := table.WriteLedger(ctx, latest(append(older, entries...)))
	progress.State[catalog.LedgerState] = catalog.State{Files: append(slices.Clone(stored[:len(stored)-len(merging)]), file)}
	return err
}

// latest keeps the last entry for each name.
func latest(entries []catalog.SeenFile) []catalog.SeenFile {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b catalog.SeenFile) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b catalog.SeenFile) bool { return a.Name == b.Name })
}
