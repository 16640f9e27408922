package settings_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/millrace-data/millrace/pipelines/settings"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"load": func() {
		if err := describe(os.Stdout, os.Args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}})
}

// TestScripts runs testdata/*.txtar, where `load [flags] [PATH]` prints what Load and Sources return.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata"})
}

func parseArguments(arguments []string) (string, settings.Overrides, error) {
	var o settings.Overrides
	flags := flag.NewFlagSet("load", flag.ContinueOnError)
	flags.StringVar(&o.Storage, "storage", "", "")
	flags.StringVar(&o.Target, "target", "", "")
	flags.StringVar(&o.Pipeline, "pipeline", "", "")
	flags.BoolVar(&o.Development, "development", false, "")
	for name, into := range map[string]*map[string]string{"set": &o.Set, "mount": &o.Mounts, "var": &o.Vars} {
		flags.Func(name, "", func(argument string) (err error) {
			*into, err = settings.Pairs("--"+name, []string{argument})
			return err
		})
	}
	err := flags.Parse(arguments)
	return flags.Arg(0), o, err
}

func describe(out io.Writer, arguments []string) error {
	path, overrides, err := parseArguments(arguments)
	if err != nil {
		return err
	}
	s, err := settings.Load(path, overrides)
	if err != nil {
		return err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s.%s\nstorage %s\n", s.Name, s.Catalog, s.Schema, s.Storage())
	for _, key := range slices.Sorted(maps.Keys(s.Configuration)) {
		fmt.Fprintf(&text, "set %s %q\n", key, s.Configuration[key])
	}
	for _, key := range slices.Sorted(maps.Keys(s.Parameters)) {
		fmt.Fprintf(&text, ":%s %q\n", key, s.Parameters[key])
	}
	if s.Continuous || s.Engine != settings.EmbeddedEngine {
		fmt.Fprintf(&text, "continuous %t, engine %s\n", s.Continuous, s.Engine)
	}
	if s.Schedule != nil {
		fmt.Fprintf(&text, "schedule %s in %s at %s\n", s.Schedule.Cron, s.Schedule.TimeZone, s.Schedule.Span)
	}
	for _, notification := range s.Notifications {
		fmt.Fprintf(&text, "notify {%v %v %v}\n", notification.EmailRecipients, notification.Webhook, notification.Alerts)
	}
	sources, sourcesErr := s.Sources()
	kinds := map[settings.SourceKind]string{settings.SQL: "sql", settings.Notebook: "notebook", settings.Python: "python"}
	for _, source := range sources {
		fmt.Fprintf(&text, "%s %s\n", kinds[source.Kind], source.Name)
	}
	_, err = io.WriteString(out, s.Redact(text.String()))
	return errors.Join(sourcesErr, err)
}
