package pipelines

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/connector/files"
	"github.com/millrace-data/millrace/internal/connector/files/location"
	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/sql/ast"
	"github.com/millrace-data/millrace/internal/sql/bind"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/pipelines/settings"
)

var pathFormats = []string{"csv", "json", "parquet", "avro", "orc", "xml", "text", "binaryfile", "delta"}

// isPathTable reports whether a name such as json.`/data` could be a format and a path.
func isPathTable(parts []string) bool {
	return len(parts) == 2 && slices.Contains(pathFormats, strings.ToLower(parts[0]))
}

func (r *resolver) pathTable(ref bind.TableRef) (bind.Relation, error) {
	ref.Options = append([]ast.Property{{Origin: ast.At(ref.Span), Key: "format", Value: ref.Name[0]}}, ref.Options...)
	return r.path(ref.Name[1], ref, false)
}

func (r *resolver) path(written string, ref bind.TableRef, cloudFiles bool) (bind.Relation, error) {
	if r.publisher != "" && settings.IsRelative(written) {
		return bind.Relation{}, diag.Errorf(ref.Span, diag.Unsupported, "this view reads %s from the folder of the pipeline `%s`, so only that pipeline can read it", written, r.publisher).
			WithHint("make it a materialized view, or give its path in full")
	}
	place, err := r.Settings.Mounts.Resolve(written)
	read := r.intercept(Outside{Path: written, Place: place, Options: ref.Options})
	if read.Feed != nil {
		return r.feed(read.Feed, ref)
	}
	if read.Place.Base == "" && err != nil {
		return bind.Relation{}, err
	}
	ref.Options = read.Options
	return r.located(written, read.Place, ref, cloudFiles)
}

func (r *resolver) mounted(name string, place settings.Location, ref bind.TableRef) (bind.Relation, error) {
	return r.located(strings.ToLower(name), place, ref, false)
}

// located reads a Delta table if the path is, or is said to be, one. Reading its folder as files would bring back removed rows.
func (r *resolver) located(written string, place settings.Location, ref bind.TableRef, cloudFiles bool) (bind.Relation, error) {
	isFormat := func(p ast.Property) bool {
		return strings.TrimPrefix(strings.ToLower(p.Key), "cloudfiles.") == "format"
	}
	format := ""
	if i := slices.IndexFunc(ref.Options, isFormat); i >= 0 {
		format = strings.ToLower(ref.Options[i].Value)
	}
	written = r.Settings.Redact(written)
	label := cleanPath(location.Redact(written))
	if err := r.admit(label, place); err != nil {
		return bind.Relation{}, err
	}
	if format == "delta" || format == "" && location.HasFolders(place.Base) {
		table, err := catalog.OpenOutside(r.ctx, place.Path())
		switch {
		case format == "" && place.Remote && errors.Is(err, fs.ErrPermission):
			// One who may not list can still read a single object.
		case err != nil:
			return bind.Relation{}, failed(err)
		case table.Exists():
			ref.Options = slices.DeleteFunc(slices.Clone(ref.Options), isFormat)
			return r.deltaTable(&TableSource{Label: label}, table, ref)
		case format == "delta":
			return bind.Relation{}, diag.Errorf(ref.Span, files.PathNotFound, "there is no Delta table at %s", label).
				WithHint("check the path: it is the folder that holds _delta_log")
		}
	}
	if travels(ref) {
		return bind.Relation{}, diag.Errorf(ref.Span, diag.Unsupported, "%s is not a Delta table, so it has no versions", label)
	}
	spec := files.Spec{
		Base: place.Base, Pattern: place.Pattern, Written: written, Storage: r.Settings.ProductionStorage,
		CloudFiles: cloudFiles, Table: len(ref.Name) > 0, Stream: ref.Stream, Zone: r.session.Zone, Span: ref.Span,
	}
	for _, option := range ref.Options {
		spec.Options = append(spec.Options, files.Option{Name: option.Key, Value: option.Value, Span: option.Span})
	}
	return r.fileRelation(spec)
}

// fileRelation gives every reference to the same files one scan, so that they are listed, checked and counted once.
func (r *resolver) fileRelation(spec files.Spec) (bind.Relation, error) {
	reader, err := files.NewSource(spec)
	if err != nil {
		return bind.Relation{}, err
	}
	source := &FileSource{Reader: reader, Stream: spec.Stream}
	key := fileKey{source.String(), spec.Stream}
	if relation, ok := r.files[key]; ok {
		return relation, nil
	}
	if source.Listing, err = reader.List(r.ctx); err == nil {
		if err := r.Confine.admitListing(source.Listing); err != nil {
			return bind.Relation{}, err
		}
		if r.Listed != nil {
			r.Listed(source)
		}
		source.Schema, err = r.fileSchema(source)
	}
	if _, worded := errors.AsType[*diag.Diagnostic](err); err != nil && (!worded || files.IsRunFailure(err)) {
		return bind.Relation{}, failed(err)
	}
	if err != nil {
		return bind.Relation{}, err
	}
	node := scan(source, source.Schema.Columns, spec.Stream, spec.Span)
	relation := bind.Relation{Node: node}
	if source.Schema.Columns.Index(files.MetadataColumn) < 0 {
		relation.Hidden = []*plan.Column{plan.NewColumn(files.MetadataColumn, files.MetadataType)}
		node.Cols = append(node.Cols, relation.Hidden...)
	}
	r.files[key] = relation
	return relation, nil
}

// fileSchema looks at as few files as it can: none if a view's are unchanged, and if it can, only the new ones.
func (r *resolver) fileSchema(source *FileSource) (*files.Schema, error) {
	known, position, err := r.knownSchema(source)
	if err != nil {
		return nil, err
	}
	empty, sample := len(source.Listing) == 0, source.Listing
	switch {
	case known != nil && !r.reader.reset && !source.Stream && position.Listing == source.Signature():
		return known, nil
	case empty && (!source.Stream || known == nil && !source.Reader.Declared()):
		return nil, source.Reader.NoMatch()
	case known != nil && !r.reader.reset && !source.Stream && r.newFilesAgree(source, known):
		return known, nil
	case known == nil || !source.Stream || r.reader.reset && !empty:
		known = nil
	case r.reader.table.Flows[r.reader.flow].Files[source.String()].Schema == nil:
		// The options were edited, so any file may show new columns.
	default:
		ledger, err := r.reader.table.Ledger(r.ctx, r.reader.flow)
		if err != nil {
			return nil, err
		}
		// A file that has been read and then changed is reported, or read again, when the flow runs.
		sample = source.Unsettled(ledger)
		if overwrites := source.Reader.Streaming().AllowOverwrites; overwrites == nil || !*overwrites {
			sample = slices.DeleteFunc(sample, func(file files.File) bool { return ledger.Has(source.NameOf(file)) })
		}
	}
	return source.Reader.Schema(r.ctx, r.Engine, sample, known)
}

// newFilesAgree reports whether a view has only gained files, which by themselves have the schema of the old ones.
// After any error it is false, and looking at all the files will tell.
func (r *resolver) newFilesAgree(source *FileSource, known *files.Schema) bool {
	gained, only, err := source.Gained(r.ctx, r.reader.table, r.reader.table.Flows[r.reader.flow])
	if err != nil || !only || len(gained) == 0 {
		return false
	}
	schema, err := source.Reader.Schema(r.ctx, r.Engine, gained, nil)
	return err == nil && schema.Format == known.Format && schema.Columns.Equal(known.Columns) &&
		slices.Equal(schema.Partitions, known.Partitions) && schema.Rescue == known.Rescue
}

// knownSchema returns the schema that the flow last read the source with. Only a stream's outlives an edit of its options.
func (r *resolver) knownSchema(source *FileSource) (*files.Schema, catalog.FilePosition, error) {
	if r.reader == nil || r.reader.table.Flows[r.reader.flow] == nil {
		return nil, catalog.FilePosition{}, nil
	}
	positions := r.reader.table.Flows[r.reader.flow].Files
	position, unedited := positions[source.String()]
	if !unedited && source.Stream {
		position = r.beforeEdit(source, positions)
	}
	if position.Schema == nil {
		return nil, position, nil
	}
	var known files.Schema
	if err := json.Unmarshal(position.Schema, &known); err != nil {
		return nil, position, fmt.Errorf("read the stored schema of %s: %w", source.Reader, err)
	}
	return &known, position, nil
}

// beforeEdit returns the position of the flow's one stream of a source's path, unless the query still has that stream too.
func (r *resolver) beforeEdit(source *FileSource, positions map[string]catalog.FilePosition) catalog.FilePosition {
	var found []catalog.FilePosition
	for key, position := range positions {
		_, taken := r.files[fileKey{key, true}]
		if key[:max(strings.LastIndexByte(key, ' '), 0)] == source.Key() && position.Listing == "" && !taken {
			found = append(found, position)
		}
	}
	if len(found) != 1 {
		return catalog.FilePosition{}
	}
	return found[0]
}

// fileKey tells apart the reads of files in one flow.
type fileKey struct {
	source string
	stream bool
}
