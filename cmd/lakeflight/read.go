package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/measure"
)

type readCommand struct {
	connect connectFlags
	output  outputFlags
	request client.Request
	limit   int64
}

func newReadCommand() *cobra.Command {
	r := &readCommand{}
	command := &cobra.Command{
		Use:   "read TABLE",
		Short: "Print the rows of a table, with its updates and deletes merged",
		Example: `  lakeflight read /data/trips --columns id,fare --filter "city = 'chennai'" --limit 10
  lakeflight read trips --server grpc://127.0.0.1:8815 --format parquet > trips.parquet`,
		Args: oneTable,
		RunE: action(r.run),
	}
	r.connect.register(command)
	r.output.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&r.request.Columns, "columns", nil, "`names` of the columns to print; _file and _position work too (default: all)")
	flags.StringVar(&r.request.Filter, "filter", "", "SQL `expression` that rows must satisfy")
	flags.Var(queryType(&r.request.QueryType), "query-type", "snapshot, or read_optimized for base files alone (default: the server's, else snapshot)")
	registerVersion(command, &r.request)
	registerAccess(command, &r.request)
	flags.StringVar(&r.request.Since, "since", "", "print only the rows that changed after this `version`")
	flags.Int64Var(&r.limit, "limit", 0, "print at most `N` rows")
	return command
}

func (r *readCommand) run(command *cobra.Command, args []string) error {
	if r.limit < 0 {
		return usagef("--limit must not be negative")
	}
	if command.Flags().Changed("limit") {
		r.request.Limit = &r.limit
	}
	c, err := r.connect.openTable(command, args[0])
	if err != nil {
		return err
	}
	defer c.close()
	r.request.Table = c.table

	bar := r.output.startProgress("reading", "rows")
	defer bar.stop()
	rows, err := c.Read(command.Context(), r.request)
	if err != nil {
		return err
	}
	defer rows.Release()
	if bar != nil && r.request.Filter == "" && r.request.Since == "" { // with either, counting would cost as much as reading
		ctx, cancel := context.WithCancel(command.Context())
		defer cancel()
		r.request.Version, r.request.AsOf = rows.Version(), ""
		go func() { // the server caches the merging that a count takes, so the read does not repeat it
			if counted, err := measure.Count(ctx, c.Client, r.request); err == nil {
				bar.total.Store(counted.Rows)
			}
		}()
	}
	return r.output.write(rows, "", bar)
}
