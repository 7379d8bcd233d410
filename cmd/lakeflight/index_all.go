package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/server"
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
	for command, all := range map[*cobra.Command]func(*server.Server, context.Context) ([]server.StoredIndex, error){
		list: (*server.Server).StoredIndexes, drop: (*server.Server).DropIndexesOfGoneTables,
	} {
		one := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return one(command, args)
			}
			return action(func(command *cobra.Command, _ []string) error { return x.runOnAll(command, all) })(command, args)
		}
	}
}

func (x *indexCommand) runOnAll(command *cobra.Command, run func(*server.Server, context.Context) ([]server.StoredIndex, error)) error {
	if command.Flags().Changed("server") {
		return usagef("name a table; to work on all indexes, give the server's --index-dir in place of --server")
	}
	c, err := x.connect.startLocal("", "")
	if err != nil {
		return err
	}
	defer c.close()
	indexes, err := run(c.local, command.Context())
	return errors.Join(x.printStored(slices.DeleteFunc(indexes, func(ix server.StoredIndex) bool {
		return len(x.request.On) > 0 && !slices.EqualFunc(ix.On, x.request.On, strings.EqualFold)
	})), err)
}

var storedIndexSchema = arrow.NewSchema([]arrow.Field{
	{Name: "table", Type: arrow.BinaryTypes.String},
	{Name: "on", Type: arrow.BinaryTypes.String},
	{Name: "table_state", Type: arrow.BinaryTypes.String},
	{Name: "bytes", Type: arrow.PrimitiveTypes.Int64},
	{Name: "error", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

func (x *indexCommand) printStored(indexes []server.StoredIndex) error {
	b := array.NewRecordBuilder(memory.DefaultAllocator, storedIndexSchema)
	defer b.Release()
	for _, ix := range indexes {
		b.Field(0).(*array.StringBuilder).Append(ix.Table)
		b.Field(1).(*array.StringBuilder).Append(strings.Join(ix.On, ","))
		b.Field(2).(*array.StringBuilder).Append(ix.TableState)
		b.Field(3).(*array.Int64Builder).Append(ix.Bytes)
		b.Field(4).(*array.StringBuilder).AppendValues([]string{ix.Error}, []bool{ix.Error != ""})
	}
	return x.write(b)
}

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
