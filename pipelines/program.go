package pipelines

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/function"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/pipelines/settings"
)

// Program is what Go code adds to a pipeline's files.
type Program struct {
	Scripts []Script
	// Functions are by their names in lower case.
	Functions map[string]*function.Entry
	Feeds     []*Feed
	// Version changes with the code behind the functions and feeds.
	Version string
	Faults  diag.List
}

// Declarer makes a pipeline's program. It is called each time that the pipeline is loaded.
type Declarer func(*settings.Settings) *Program

// Feed is a source whose rows come from Go code.
type Feed struct {
	Name   ast.Name
	Schema types.Schema
	// Resumes says that Read can go on from a cursor that it returned, so that the feed can be read as a stream.
	Resumes bool
	// Read yields the rows after a cursor, or all of them for "", and returns where the next call is to start.
	Read func(ctx context.Context, cursor string, yield func(row []types.Value) error) (next string, err error)
}

// FeedSource is a feed in one update. All its readers share it, and so see the same rows.
type FeedSource struct {
	*Feed
	// Fetches holds, by cursor, what its readers have made of a call of Read.
	Fetches sync.Map
}

// Key implements Source.
func (s *FeedSource) Key() string { return "source " + strings.ToLower(s.Name.String()) }

func (s *FeedSource) String() string { return s.Key() }

func feedDataset(feed *Feed, session *function.Session) *Dataset {
	declared := &ast.CreateDataset{Origin: ast.At(feed.Name.Pos()), Kind: ast.TemporaryView, Name: feed.Name}
	return &Dataset{CreateDataset: declared, Session: session, Feed: feed}
}

func (r *resolver) feed(feed *Feed, ref bind.TableRef) (bind.Relation, error) {
	switch {
	case travels(ref):
		return bind.Relation{}, diag.Errorf(ref.Span, diag.Unsupported, "`%s` is not a table, so it has no versions", feed.Name)
	case ref.Stream && !feed.Resumes:
		return bind.Relation{}, diag.Errorf(ref.Span, InvalidFlow, "the source `%s` gives all its rows each time, so it cannot be read as a stream", feed.Name).
			WithHint("read it in a materialized view, or declare it with dlt.StreamSource")
	}
	if r.feeds[feed] == nil {
		r.feeds[feed] = &FeedSource{Feed: feed}
	}
	return bind.Relation{Node: scan(r.feeds[feed], feed.Schema, ref.Stream, ref.Span)}, nil
}

// Outside is a read of something that the pipeline does not declare. Pipeline.Intercept may set any of its last three fields.
type Outside struct {
	// Path is a path as it was written. Without one, Names has the spellings of a table's name, or a table function's, in lower case.
	Path  string
	Names []string
	// Place is where Path leads, or zero if it needs a mount.
	Place   settings.Location
	Options []ast.Property
	// Feed is read in place of the source.
	Feed *Feed
}

func (r *resolver) intercept(read Outside) Outside {
	if r.Intercept != nil {
		r.Intercept(&read)
	}
	return read
}

// standIn returns the feed, if any, that takes the place of an outside table or a table function.
func (r *resolver) standIn(names ...string) *Feed {
	for i, name := range names {
		names[i] = strings.ToLower(name)
	}
	return r.intercept(Outside{Names: names}).Feed
}

// Replace has a feed take the place of a dataset, whose own flows are forgotten.
func (d *Dataset) Replace(feed *Feed) {
	d.streams, d.Feed, d.Flows = d.Streams(), feed, nil
	d.CreateDataset = &ast.CreateDataset{Origin: d.Origin, Kind: ast.TemporaryView, Name: d.CreateDataset.Name}
}

// Streams reports whether the dataset is a view that reads a stream, which makes a stream of any read of it.
func (d *Dataset) Streams() bool {
	if d.IsTable() || d.broken {
		return false
	}
	streams := d.streams
	for _, flow := range d.Flows {
		streams = streams || slices.ContainsFunc(flow.Reads, (*Dataset).Streams)
		visitSources(flow.CreateFlow, nil, func(source ast.Relation) {
			switch source := source.(type) {
			case *ast.Table:
				streams = streams || source.Stream
			case *ast.TableFunction:
				streams = streams || source.Stream || strings.EqualFold(source.Name.String(), "cloud_files")
			}
		})
	}
	return streams
}

// DeclaredSchema returns the columns that are known without binding the dataset, or nil.
func (d *Dataset) DeclaredSchema() types.Schema {
	switch {
	case d.Feed != nil:
		return d.Feed.Schema
	case d.declaresTypes():
		return d.declaredSchema()
	default:
		return nil
	}
}

func needsProgram(source settings.Source) error {
	return diag.Errorf(source.Span, diag.Unsupported, "%s declares datasets in Go, so only its own program can load this pipeline", source.Name).
		WithHint("give the command again for this pipeline alone, and Millrace builds that program; or list %s under `exclude`", source.Name)
}
