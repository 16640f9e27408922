package spark

// Spark never writes where a table lives. Each job gets a new folder under the staging folder, and
// only once Spark has reported success, and marked the folder as committed, are the files
// moved out, under the caller's prefix. So the output of a task that was tried twice, or of a job
// that runs on after its connection was lost, cannot become part of a table.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/slice"
	"github.com/millrace-data/millrace/internal/sql/convert"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/sparksql"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/internal/store"
)

const committedMark = "_SUCCESS"

var writeOptions = map[string]string{
	"compression": "snappy",
	// The second algorithm lets a task that later fails leave its files in the output.
	"mapreduce.fileoutputcommitter.algorithm.version":  "1",
	"mapreduce.fileoutputcommitter.marksuccessfuljobs": "true",
	// A bound that is cut short cannot be told from an exact one. Whole ones that are too long are left out.
	"parquet.statistics.truncate.length": "2147483647",
}

// Write implements engine.Engine. Each of Spark's tasks writes a file, whatever Output.FileSize
// says. The files of a sorted plan are named, and returned, in its order.
func (e *Engine) Write(ctx context.Context, job engine.Job, output engine.Output) ([]engine.File, error) {
	if store.IsRemote(output.Dir) {
		return nil, cannotRun("Spark writes only to a shared file system")
	}
	keys := make([]string, len(output.PartitionBy))
	for i := range keys {
		keys[i] = "millrace_partition_" + strconv.Itoa(i)
	}
	s, err := printJob(job, func(p *printer, root plan.Node) string { return p.stored(root, output.PartitionBy, keys) })
	if err != nil {
		return nil, err
	}
	folder := e.newFolder()
	defer discard(folder)
	if err := e.execute(ctx, s, writePlan(s, "file:"+folder, keys, writeOptions), func([]byte) error { return nil }); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(folder, committedMark)); err != nil {
		return nil, e.unshared("what it wrote is not there")
	}
	return collect(folder, plan.SchemaOf(job.Plan.Columns()), output)
}

func (e *Engine) newFolder() string { return filepath.Join(e.staging, "spark-"+uuid.NewString()) }

// discard leaves what it cannot remove, and what a job writes even later, to the staging folder's owner.
func discard(folder string) { _ = os.RemoveAll(folder) }

// stored prints rows as files hold them. Spark leaves partition columns out of its files, so it is given copies, as keys.
func (p *printer) stored(root plan.Node, partitionBy, keys []string) string {
	items := slice.Map(root.Columns(), func(c *plan.Column) string {
		p.requireStorable(c.T)
		t := c.T
		if t.Kind == types.KindNull {
			t = types.Int
		}
		return sparksql.Cast(p.Name(c), t) + " AS " + sparksql.Name(c.Name)
	})
	for i, column := range plan.Named(root.Columns(), partitionBy...) {
		items = append(items, p.partitionKey(column)+" AS "+keys[i])
	}
	sql := p.selectFrom(root, strings.Join(items, ", "))
	if len(keys) > 0 && !plan.IsSorted(root) {
		// Otherwise every task would write a file to every partition.
		sql = "SELECT /*+ REBALANCE(" + strings.Join(keys, ", ") + ") */ * FROM (" + sql + ")"
	}
	return sql
}

// A key starts with a letter, since Spark takes an empty one for NULL, and is in ASCII, which every JVM can put in a path.
const keyMark = "v"

func (p *printer) partitionKey(column *plan.Column) string {
	sql := p.Name(column)
	switch t := column.T; {
	case t.Kind == types.KindTimestamp:
		sql = sparksql.Micros(sql, t)
	case t.Kind == types.KindBinary || t.IsInterval():
		return p.refuse("Spark cannot partition by `%s`, which is of type %s", column.Name, strings.ToUpper(t.String()))
	}
	return "concat('" + keyMark + "', url_encode(" + sparksql.Cast(sql, types.String) + "))"
}

// partitionValue reads the name that Spark gave a folder, and returns the name that it has in a table.
func partitionValue(folder string, column types.Field) (value types.Value, name string, err error) {
	_, text, _ := strings.Cut(folder, "=")
	text, present := strings.CutPrefix(text, keyMark)
	if present {
		// The key is escaped once by us, and once by Spark.
		once, errSpark := url.PathUnescape(text)
		if text, err = url.QueryUnescape(once); errSpark != nil || err != nil {
			return nil, "", errors.Join(errSpark, err)
		}
		t := column.Type
		if t.Kind == types.KindTimestamp {
			t = types.BigInt
		}
		if value = text; t.Kind != types.KindString {
			value, err = convert.Cast{From: types.String, To: t, Mode: convert.Strict, Zone: time.UTC}.Apply(text)
		}
	}
	return value, escape(column.Name) + "=" + escape(text), err
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// collect moves the files that hold any rows from a committed folder to the output.
func collect(folder string, schema types.Schema, output engine.Output) (files []engine.File, _ error) {
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "_"):
			return fs.SkipDir // It holds the attempts of tasks.
		case entry.IsDir() || !strings.HasPrefix(entry.Name(), "part-"):
			return nil
		}
		file, err := describeFile(filepath.Join(folder, name), schema)
		if err != nil || file.Rows == 0 {
			return err
		}
		for i, column := range output.PartitionBy {
			value, subfolder, err := partitionValue(strings.Split(name, "/")[i], schema[schema.Index(column)])
			if err != nil {
				return fmt.Errorf("cannot partition by a value of %s: %w", column, err)
			}
			file.Partition, file.Path = append(file.Partition, value), path.Join(file.Path, subfolder)
		}
		file.Path = path.Join(file.Path, fmt.Sprintf("%s-%05d.parquet", output.Prefix, len(files)))
		files = append(files, file)
		target := filepath.Join(output.Dir, file.Path)
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		return os.Rename(filepath.Join(folder, name), target)
	})
	return files, err
}

// Verify checks that Spark answers, and that its executors read and write the same staging folder as we do.
func (e *Engine) Verify(ctx context.Context) error {
	folder := e.newFolder()
	defer discard(folder)
	probe, column := filepath.Join(folder, "probe.json"), plan.NewColumn("seen", types.Boolean)
	// The folder is as private as those that inputs are staged in.
	if err := errors.Join(os.MkdirAll(e.staging, 0o777), os.Mkdir(folder, 0o700), os.WriteFile(probe, []byte(`{"seen": true}`), 0o666)); err != nil {
		return err
	}
	columns := []*plan.Column{column}
	read := &plan.ReadText{Files: []plan.TextFile{{Path: probe}}, Compression: "none", Stored: plan.SchemaOf(columns), Cols: columns}
	files, err := e.Write(ctx, engine.Job{Plan: read}, engine.Output{Dir: folder, Prefix: "copy"})
	switch fault, worded := errors.AsType[*diag.Diagnostic](err); {
	case ctx.Err() != nil || worded && fault.Code != engine.CannotRun:
		return err
	case err != nil:
		return e.unshared(diag.From(err)[0].Message)
	case len(files) != 1 || files[0].Rows != 1:
		return e.unshared("it did not copy a file of ours")
	default:
		return nil
	}
}

func (e *Engine) unshared(reason string) error {
	return diag.Errorf(diag.Span{}, Unshared, "Spark at %s does not share the pipeline's storage: %s", e.address, reason).
		WithHint("mount the storage at the same path on the driver and on every executor, and run them as the same user as Millrace")
}
