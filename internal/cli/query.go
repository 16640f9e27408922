package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-data/millrace/runtime"
)

func (a *app) queryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "query SQL",
		Short: "Run a query over stored tables and files",
		Long:  "Run a query, or DESCRIBE QUERY, over stored tables and files. With - as the SQL, read it from standard input.",
		Args:  cobra.ExactArgs(1),
		Example: `  millrace query 'SELECT * FROM orders LIMIT 10'
  millrace query -p shop --format csv 'SELECT * FROM quarantine(orders)'
  millrace query "DESCRIBE QUERY SELECT * FROM read_files('data/*.csv')"`,
	}
	flags, format := pathFlag(command), addFormatFlag(command)
	command.RunE = a.withRuntime(flags, func(command *cobra.Command, args []string, r *runtime.Runtime) error {
		sql := args[0]
		if sql == "-" {
			text, err := io.ReadAll(command.InOrStdin())
			if err != nil {
				return err
			}
			sql = string(text)
		}
		query, err := r.Prepare(command.Context(), sql)
		if err != nil {
			return err
		}
		out := a.newOutput(*format, query.Schema, query.Zone)
		if err := query.Each(command.Context(), out.row); err != nil {
			return err
		}
		err = out.close()
		for _, note := range query.Notes {
			a.warn(note)
		}
		return err
	})
	return command
}
