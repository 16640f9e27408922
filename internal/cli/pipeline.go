package cli

import (
	"errors"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-data/millrace/internal/diag"
	"github.com/millrace-data/millrace/pipelines"
	"github.com/millrace-data/millrace/pipelines/settings"
	"github.com/millrace-data/millrace/runtime"
)

// pipelineFlags say which pipeline a command is about, and override its settings.
type pipelineFlags struct {
	path              string
	overrides         settings.Overrides
	set, mounts, vars []string
	threads           int
	memoryLimit       string
}

// pathArgument adds the flags to a command that takes the pipeline as its argument.
func pathArgument(command *cobra.Command) *pipelineFlags {
	f := addPipelineFlags(command)
	command.Args = cobra.MaximumNArgs(1)
	command.PreRun = func(_ *cobra.Command, args []string) {
		if len(args) > 0 {
			f.path = args[0]
		}
	}
	return f
}

// pathFlag adds the flags to a command whose arguments are something else.
func pathFlag(command *cobra.Command) *pipelineFlags {
	f := addPipelineFlags(command)
	command.Flags().StringVarP(&f.path, "path", "p", "", "the pipeline's folder, settings file or SQL file")
	return f
}

func addPipelineFlags(command *cobra.Command) *pipelineFlags {
	f, flags := &pipelineFlags{}, command.Flags()
	flags.StringVar(&f.overrides.Storage, "storage", "", "keep tables in `DIR`, or under an s3:// or gs:// URL")
	flags.StringArrayVar(&f.set, "set", nil, "set a parameter or a configuration entry: `KEY=VALUE`")
	flags.StringArrayVar(&f.mounts, "mount", nil, "read a path prefix or an outside table from elsewhere: `FROM=TO`")
	flags.BoolVar(&f.overrides.Development, "development", false, "use the development copy of the tables, and retry nothing")
	flags.StringVar(&f.overrides.Target, "target", "", "the bundle's target")
	flags.StringArrayVar(&f.vars, "var", nil, "set a bundle's variable: `KEY=VALUE`")
	flags.StringVar(&f.overrides.Pipeline, "pipeline", "", "which of a bundle's pipelines")
	flags.StringVar(&f.overrides.Engine, "engine", "", "run flows on `ENGINE`: duckdb (the default), or Spark at sc://host:port")
	flags.IntVar(&f.threads, "threads", 0, "threads of the embedded engine (default: one per processor)")
	flags.StringVar(&f.memoryLimit, "memory-limit", "", "the `SIZE`, such as 2GB, past which the embedded engine spills to disk")
	return f
}

func (f *pipelineFlags) allOverrides() (settings.Overrides, error) {
	var faults diag.List
	pairs := func(flag string, arguments []string) map[string]string {
		parsed, err := settings.Pairs(flag, arguments)
		faults.Add(diag.Span{}, err)
		return parsed
	}
	overrides := f.overrides
	overrides.Set, overrides.Mounts, overrides.Vars = pairs("--set", f.set), pairs("--mount", f.mounts), pairs("--var", f.vars)
	return overrides, runtime.Invalid(faults.Err())
}

func (a *app) loadSettings(f *pipelineFlags) error {
	overrides, err := f.allOverrides()
	if err != nil {
		return err
	}
	loaded, err := settings.Load(f.path, overrides)
	if err == nil {
		a.settings = loaded
	}
	return runtime.Invalid(err)
}

func (f *pipelineFlags) resources() (runtime.Resources, error) {
	resources := runtime.Resources{Threads: f.threads}
	if f.threads < 0 {
		return resources, diag.Errorf(diag.Span{}, settings.Invalid, "--threads cannot be negative")
	}
	if f.memoryLimit != "" {
		const least = 64 << 20
		bytes, err := humanize.ParseBytes(f.memoryLimit)
		if err != nil || bytes < least || bytes > math.MaxInt64 {
			return resources, diag.Errorf(diag.Span{}, settings.Invalid, "--memory-limit takes a size of at least 64MiB, such as 2GB, not %q", f.memoryLimit)
		}
		resources.MemoryLimit = int64(bytes)
	}
	return resources, nil
}

// withRuntime makes the body of a command that works on a pipeline's storage.
func (a *app) withRuntime(f *pipelineFlags, work func(command *cobra.Command, args []string, r *runtime.Runtime) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		r, err := a.open(f)
		if err != nil {
			return err
		}
		if !slices.Contains(storageOnly, command.Name()) {
			err = a.handOver(command.Context())
		}
		if err == nil {
			err = work(command, args, r)
		}
		return errors.Join(err, r.Close())
	}
}

// open loads the settings, and returns their runtime, which the caller must close.
func (a *app) open(f *pipelineFlags) (*runtime.Runtime, error) {
	resources, err := f.resources()
	if err != nil {
		return nil, runtime.Invalid(err)
	}
	if err := a.loadSettings(f); err != nil {
		return nil, err
	}
	r := runtime.New(a.settings, resources)
	r.Declare = a.declare
	return r, nil
}

// load reads the pipeline's sources. Its faults are for whoever uses it to report.
func (a *app) load() *pipelines.Pipeline {
	p := pipelines.LoadWith(a.settings, a.declare)
	a.warnOf(p)
	return p
}

func (a *app) warnOf(p *pipelines.Pipeline) {
	for _, warning := range p.Warnings {
		a.warn(warning.Error())
	}
}
