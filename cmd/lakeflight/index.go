package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/wire"
)

type indexCommand struct {
	connect connectFlags
	output  outputFlags
	request client.IndexRequest
}

func newIndexCommand() *cobra.Command {
	x := &indexCommand{}
	create := x.subcommand("create", "Build an index on the table's key, or on other columns", onUsage, x.create)
	sync := x.subcommand("sync", "Bring an index up to date; a running server does this by itself", onUsage, x.sync)
	drop := x.subcommand("drop", "Delete an index", onUsage, x.drop)
	list := x.subcommand("list", "Print the state of a table's indexes, or without a table every index in --index-dir", "print only the index on these `names`", x.list)
	for _, command := range []*cobra.Command{create, sync, drop, list} {
		x.output.register(command)
	}
	for _, command := range []*cobra.Command{create, sync} {
		command.Flags().StringSliceVar((*[]string)(&x.request.Include), "include", nil,
			"store the columns with these `names` in the index, so that fetching them reads no data file; '*' is all, and '' none")
	}
	x.orAll(list, drop)
	create.Example = "  lakeflight index create /data/trips\n  lakeflight index create /data/trips --on rider\n  lakeflight index create /data/trips --include '*'"
	return group("index", "Create, sync, drop or list the indexes that make lookups fast", create, sync, drop, list)
}

func (x *indexCommand) subcommand(name, summary, onUsage string, run func(context.Context, *connection) error) *cobra.Command {
	command := &cobra.Command{
		Use:   name + " TABLE",
		Short: summary,
		Args:  oneTable,
		RunE: action(func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return x.runOnAll(command)
			}
			c, err := x.connect.openTable(command, args[0])
			if err != nil && name == "drop" {
				return x.dropRemoved(command, args[0], err)
			} else if err != nil {
				return err
			}
			defer c.close()
			x.request.Table = c.table
			return run(command.Context(), c)
		}),
	}
	x.connect.register(command)
	command.Flags().StringSliceVar((*[]string)(&x.request.On), "on", nil, onUsage)
	return command
}

func (x *indexCommand) create(ctx context.Context, c *connection) error {
	return x.build(ctx, c.CreateIndex)
}

func (x *indexCommand) sync(ctx context.Context, c *connection) error {
	return x.build(ctx, c.SyncIndex)
}

func (x *indexCommand) drop(ctx context.Context, c *connection) error {
	return c.DropIndex(ctx, x.request)
}

func (x *indexCommand) list(ctx context.Context, c *connection) error {
	description, err := c.Describe(ctx, c.table, "")
	if err != nil {
		return err
	}
	return x.print(slices.DeleteFunc(description.Indexes, func(state client.IndexState) bool { return !x.selects(state.On) }))
}

// selects reports whether --on names the columns of an index, or is not given.
func (x *indexCommand) selects(on []string) bool {
	return len(x.request.On) == 0 || slices.EqualFunc(on, x.request.On, strings.EqualFold)
}

type buildCall func(context.Context, client.IndexRequest, func(client.Progress)) (client.IndexState, error)

func (x *indexCommand) build(ctx context.Context, call buildCall) error {
	bar := x.output.startProgress("indexing", "")
	state, err := call(ctx, x.request, func(p client.Progress) { bar.set(p.Done, p.Total) })
	bar.stop()
	if err != nil {
		return err
	}
	if state.State == wire.Failed {
		return fmt.Errorf("the index on %s failed: %s", strings.Join(state.On, ","), state.Error)
	}
	return x.print([]client.IndexState{state})
}

var indexStateSchema = arrow.NewSchema([]arrow.Field{
	{Name: "on", Type: arrow.BinaryTypes.String},
	{Name: "state", Type: arrow.BinaryTypes.String},
	{Name: "version", Type: arrow.BinaryTypes.String},
	{Name: "files_indexed", Type: arrow.PrimitiveTypes.Int64},
	{Name: "files_total", Type: arrow.PrimitiveTypes.Int64},
	{Name: "bytes", Type: arrow.PrimitiveTypes.Int64},
	{Name: "build_seconds", Type: arrow.PrimitiveTypes.Float64},
	{Name: "error", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "include", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

func (x *indexCommand) print(states []client.IndexState) error {
	var rows [][]any
	for _, s := range states {
		seconds := math.Round(s.BuildSeconds*1000) / 1000
		rows = append(rows, []any{
			strings.Join(s.On, ","), s.State, s.Version, s.FilesIndexed, s.FilesTotal, s.Bytes, seconds,
			column.OrNull(s.Error), column.OrNull(strings.Join(s.Include, ",")),
		})
	}
	return x.write(indexStateSchema, rows)
}

func (x *indexCommand) write(schema *arrow.Schema, rows [][]any) error {
	batch := array.NewRecordBatch(schema, column.Arrays(column.FromRows(schema, rows)), int64(len(rows)))
	batches, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
	if err != nil {
		return err
	}
	return x.output.write(batches, "", nil)
}
