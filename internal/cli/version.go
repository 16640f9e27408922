package cli

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/millrace-data/millrace/internal/catalog"
	"github.com/millrace-data/millrace/internal/engine/duckdb"
	"github.com/millrace-data/millrace/pipelines/settings"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the versions of Millrace, its engine and its storage format", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.stdout, versions())
			return err
		},
	}
}

func versions() string {
	return fmt.Sprintf("millrace %s\nDuckDB %s\nstorage format %d\n", ownVersion(), duckdb.Version(), catalog.FormatVersion)
}

// ownVersion is the one that Go stamps in a binary, which is a user's own program if Millrace is its dependency.
func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, built := range append(info.Deps, &info.Main) {
			if built.Path == settings.Module {
				return built.Version
			}
		}
	}
	return "(unknown)"
}
