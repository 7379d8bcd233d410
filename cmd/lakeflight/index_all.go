package main

import (
	"errors"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/internal/column"
)

// orAll lets list and drop go without a table, and so work on the whole index directory.
func (x *indexCommand) orAll(list, drop *cobra.Command) {
	var gone bool
	drop.Flags().BoolVar(&gone, "gone", false, "in place of TABLE: drop and print every index whose table no longer exists")
	list.Use, drop.Use = "list [TABLE]", "drop TABLE | --gone"
	list.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return oneTable(command, args)
	}
	drop.Args = func(command *cobra.Command, args []string) error {
		if !gone {
			return oneTable(command, args)
		} else if len(args) > 0 || command.Flags().Changed("on") {
			return usagef("--gone takes no table and no --on")
		}
		return nil
	}
}

func (x *indexCommand) runOnAll(command *cobra.Command) error {
	if command.Flags().Changed("server") {
		return usagef("name a table; to work on all indexes, give the server's --index-dir in place of --server")
	}
	c, err := x.connect.startLocal("", "")
	if err != nil {
		return err
	}
	defer c.close()
	run := c.local.StoredIndexes
	if command.Name() == "drop" {
		run = c.local.DropIndexesOfGoneTables
	}
	indexes, err := run(command.Context())
	var rows [][]any
	for _, ix := range indexes {
		if x.selects(ix.On) {
			rows = append(rows, []any{ix.Table, strings.Join(ix.On, ","), ix.TableState, ix.Bytes, column.OrNull(ix.Error), column.OrNull(strings.Join(ix.Include, ","))})
		}
	}
	return errors.Join(x.write(storedIndexSchema, rows), err)
}

var storedIndexSchema = arrow.NewSchema([]arrow.Field{
	{Name: "table", Type: arrow.BinaryTypes.String},
	{Name: "on", Type: arrow.BinaryTypes.String},
	{Name: "table_state", Type: arrow.BinaryTypes.String},
	{Name: "bytes", Type: arrow.PrimitiveTypes.Int64},
	{Name: "error", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "include", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

// dropRemoved serves `drop LOCATION` where no table opens there. It returns that failure unless it drops an index.
func (x *indexCommand) dropRemoved(command *cobra.Command, location string, failure error) error {
	if command.Flags().Changed("server") {
		return failure
	}
	c, err := x.connect.startLocal("", "")
	if err != nil {
		return failure
	}
	defer c.close()
	dropped, err := c.local.DropIndexesAt(command.Context(), location, x.request.On)
	if dropped == 0 && err == nil {
		return failure
	}
	return err
}
