package spark

// A cluster that shares a bucket sees none of this machine's files. Those that a plan reads, such as
// inputs and converted text, are put in the exchange first. Tables and staged results are there already.

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/internal/engine"
	"github.com/millrace-data/millrace/internal/sql/plan"
	"github.com/millrace-data/millrace/internal/sql/types"
	"github.com/millrace-data/millrace/internal/store"
)

const (
	// probeTime leaves room for a cluster to start its first executor.
	probeTime = 10 * time.Minute
	// parallelFiles bounds the files that one job describes, uploads or delivers at once.
	parallelFiles = 16
)

// prepare prints a job, and puts its files where Spark can see them.
func (e *Engine) prepare(ctx context.Context, job engine.Job, outermost func(p *printer, root plan.Node) string) (statement, error) {
	if err := engine.CheckFiles(job.Plan, engine.UsualCheck); err != nil {
		return statement{}, err
	}
	var missing []string
	copies := map[string]string{}
	for _, file := range plan.Files(job.Plan) {
		if !e.inBucket || store.IsRemote(file.Path) || copies[file.Path] != "" {
			continue
		}
		if url, uploaded := e.uploads.Load(file.Path); uploaded {
			copies[file.Path] = url.(string)
		} else {
			copies[file.Path], missing = e.exchange.Location(e.copyName(file.Path)), append(missing, file.Path)
		}
	}
	s, err := printJob(job, copies, outermost)
	if err != nil {
		return s, err
	}
	return s, inParallel(ctx, len(missing), func(ctx context.Context, i int) error { return e.upload(ctx, missing[i], copies[missing[i]]) })
}

// copyName keeps only the ending by which Spark knows how a file is compressed.
func (e *Engine) copyName(local string) string {
	if ending := filepath.Ext(local); codecs[ending] != "" {
		return e.newName() + ending
	}
	return e.newName()
}

func (e *Engine) upload(ctx context.Context, local, url string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := e.exchange.Put(ctx, path.Base(url), file, info.Size()); err != nil {
		return err
	}
	e.uploads.Store(local, url)
	return nil
}

func inParallel(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// Verify checks that Spark answers, and that its executors read and write the same exchange as we do. It then clears that.
func (e *Engine) Verify(ctx context.Context) (err error) {
	if err := e.cluster.Greet(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Clear(ctx)) }()
	const row = `{"seen": true}`
	folder := e.newName()
	probe, columns := path.Join(folder, "probe.json"), []*plan.Column{plan.NewColumn("seen", types.Boolean)}
	if err := e.exchange.Put(ctx, probe, strings.NewReader(row), int64(len(row))); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTime,
		diag.Errorf(diag.Span{}, Unreachable, "Spark at %s did not copy one row in %.0f minutes", e.cluster.address, probeTime.Minutes()).
			WithHint("check that it has an executor free, and that its executors can reach the storage"))
	defer cancel()
	read := &plan.ReadText{Files: []plan.TextFile{{Path: e.exchange.Location(probe)}}, Compression: "none", Stored: plan.SchemaOf(columns), Cols: columns}
	files, err := e.Write(ctx, engine.Job{Plan: read}, engine.Output{Dir: e.exchange.Location(folder), Prefix: "copy"})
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
	hint := "mount the storage at the same path on the driver and on every executor, and run them as the same user as Millrace"
	if e.inBucket {
		hint = "give the cluster Hadoop's connector for the bucket (hadoop-aws or gcs-connector), and credentials of its own that can read and write there"
	}
	return diag.Errorf(diag.Span{}, Unshared, "Spark at %s does not share the pipeline's storage: %s", e.cluster.address, reason).WithHint("%s", hint)
}
