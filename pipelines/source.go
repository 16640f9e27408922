package pipelines

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/files"
	"github.com/millrace-data/millrace/internal/event"
	"github.com/millrace-data/millrace/internal/sql/plan"
)

// Source is what a scan of a bound plan reads: a *TableSource, *FileSource, *FetchedSource, *QuarantineSource or *HistorySource.
type Source interface {
	plan.Source
	// Key names the source in a flow's progress. Unlike String, it leaves out how the source is read.
	Key() string
}

// TableSource is a Delta table.
type TableSource struct {
	// Label is the table's name or path for messages.
	Label string
	// Name is zero for a table outside the storage.
	Name catalog.Name
	// Fixed is the table as binding found it, if this update cannot change what is read: an outside table or a past version.
	Fixed *catalog.Table
	// Inactive is set for a table of this pipeline that its source no longer declares.
	Inactive bool
	// Travels is set if Fixed is a version that the query chose.
	Travels bool
	// SkipChangeCommits lets a stream pass over commits that change or remove rows.
	SkipChangeCommits bool
	// Changes, if set, says to read the change data feed of these versions in place of the rows.
	Changes *Versions
	// Feed is set if the table is the hidden one in which messages land.
	Feed *MessageFeed
}

// Key implements Source.
func (s *TableSource) Key() string {
	if s.Feed != nil {
		return messagesKeyPrefix + s.Name.Table
	}
	key := "table " + s.Name.String()
	if s.Name == (catalog.Name{}) {
		key = "delta " + s.Label
	}
	if s.Changes != nil {
		key = changesKeyPrefix + key
	}
	if s.Travels {
		key += fmt.Sprint("@", s.Fixed.Snapshot.Version)
	}
	return key
}

func (s *TableSource) String() string { return s.Key() + s.Changes.String() }

// KeyIn returns the key under which a flow has its position in the source, or "". A table that was renamed is known by its id.
func (s *TableSource) KeyIn(progress *catalog.Progress, table *catalog.Table) string {
	if _, ok := progress.Tables[s.Key()]; ok {
		return s.Key()
	}
	for _, key := range slices.Sorted(maps.Keys(progress.Tables)) {
		if table.Exists() && progress.Tables[key].Table == table.Snapshot.ID && strings.HasPrefix(key, changesKeyPrefix) == (s.Changes != nil) {
			return key
		}
	}
	return ""
}

// Open returns the table as it is to be read now.
func (s *TableSource) Open(ctx context.Context, tables *catalog.Catalog) (*catalog.Table, error) {
	if s.Fixed != nil {
		return s.Fixed, nil
	}
	return tables.Readable(ctx, s.Name)
}

// FileSource is the files of one path, as binding listed them.
type FileSource struct {
	Reader  *files.Source
	Listing []files.File
	Schema  *files.Schema
	Stream  bool
}

const (
	fileKeyPrefix    = "files "
	changesKeyPrefix = "changes of "
)

// Key implements Source.
func (s *FileSource) Key() string { return fileKeyPrefix + cleanPath(s.Reader.String()) }

// IsFileKey reports whether a key is a FileSource's.
func IsFileKey(key string) bool { return strings.HasPrefix(key, fileKeyPrefix) }

func (s *FileSource) String() string { return s.Key() + " " + s.Reader.Fingerprint() }

// NameOf returns the name under which a ledger knows a file.
func (s *FileSource) NameOf(file files.File) string { return cleanPath(s.Reader.Name(file)) }

// SkipsExisting reports whether the source leaves out the files that are there when its flow starts.
func (s *FileSource) SkipsExisting() bool {
	return s.Stream && !s.Reader.Streaming().IncludeExistingFiles
}

// cleanPath makes in, ./in and in/ one path.
func cleanPath(written string) string {
	if strings.Contains(written, "://") {
		return strings.TrimRight(written, "/")
	}
	return path.Clean(written)
}

// Signature changes whenever a listed file does.
func (s *FileSource) Signature() string {
	hash := xxh3.New()
	for _, file := range s.Listing {
		fmt.Fprintf(hash, "%q %d %d %d %q\n", file.Key, file.Size, file.ModTime.UnixNano(), file.Touched, file.ETag)
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes())
}

// ListingState names the state in which a view keeps the Entries of the files that it last read.
func (s *FileSource) ListingState() string { return "listing/" + s.String() }

// Entries returns what Signature is made of, for each listed file.
func (s *FileSource) Entries() []catalog.SeenFile {
	entries := make([]catalog.SeenFile, len(s.Listing))
	for i, file := range s.Listing {
		entries[i] = catalog.SeenFile{Name: file.Key, Size: file.Size, Modified: file.ModTime.UnixNano(), Checksum: file.ETag}
	}
	return entries
}

// Gained returns the files that a view has not read, and whether it is known that all those it did read are still as they were.
func (s *FileSource) Gained(ctx context.Context, view *catalog.Table, progress *catalog.Progress) (gained []files.File, only bool, err error) {
	state, kept := progress.State[s.ListingState()]
	before, err := view.ReadLedger(ctx, state.Files)
	if err != nil || !kept {
		return nil, false, err
	}
	seen := make(map[catalog.SeenFile]bool, len(before))
	for _, entry := range before {
		seen[entry] = true
	}
	for i, entry := range s.Entries() {
		if !seen[entry] {
			gained = append(gained, s.Listing[i])
		}
	}
	return gained, len(s.Listing)-len(gained) == len(before), nil
}

// Unsettled returns the listed files that a ledger lacks, or knows with another size, time or store's checksum.
func (s *FileSource) Unsettled(ledger catalog.Ledger) []files.File {
	var unsettled []files.File
	// A stream that ignores overwrites keeps the checksum of what it read, which would differ for ever.
	overwrites := s.Reader.Streaming().AllowOverwrites
	ignored := overwrites != nil && !*overwrites
	for _, file := range s.Listing {
		seen, ok := ledger[s.NameOf(file)]
		// An object's time may be only to the second.
		rewritten := file.ETag != "" && file.ETag != seen.Checksum && !ignored
		if !ok || rewritten || seen.Size != file.Size || seen.Modified != file.ModTime.UnixNano() {
			unsettled = append(unsettled, file)
		}
	}
	return unsettled
}

// QuarantineSource is the rows that a table's flows dropped.
type QuarantineSource struct {
	Name catalog.Name
}

// Key implements Source.
func (s *QuarantineSource) Key() string { return "quarantine " + s.Name.String() }

func (s *QuarantineSource) String() string { return s.Key() }

// HistorySource is a view of a pipeline's event log.
type HistorySource struct {
	Pipeline string
	View     *event.View
}

// Key implements Source.
func (s *HistorySource) Key() string { return "history " + s.Pipeline + " " + s.View.Name }

func (s *HistorySource) String() string { return s.Key() }
