package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/wire"
)

type describeCommand struct {
	connect connectFlags
	request client.Request
	format  string
}

// tableFacts is the describe action's result with what planning a read adds.
type tableFacts struct {
	client.Description
	Rows    *int64        `json:"rows"` // nil unless the metadata gives it exactly
	Bytes   int64         `json:"bytes"`
	Columns []columnFacts `json:"columns"`
	// Refused says why the snapshot cannot be read. The facts are then those of the read-optimized view.
	Refused string `json:"snapshot_refused,omitempty"`
}

type columnFacts struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

func newDescribeCommand() *cobra.Command {
	d := &describeCommand{format: "table"}
	command := &cobra.Command{
		Use:   "describe TABLE",
		Short: "Print a table's format, key, columns, indexes and recent versions",
		Args:  oneTable,
		RunE:  action(d.run),
	}
	d.connect.register(command)
	registerVersion(command, &d.request)
	command.Flags().Var(oneOf(&d.format, "table", "json"), "format", "`format` of the output: table or json")
	return command
}

func (d *describeCommand) run(command *cobra.Command, args []string) error {
	c, err := d.connect.openTable(command, args[0])
	if err != nil {
		return err
	}
	defer c.close()

	request := d.request
	request.Table, request.QueryType = c.table, wire.Snapshot
	var facts tableFacts
	schema, err := c.Schema(command.Context(), request)
	if status.Code(err) == codes.Unimplemented {
		facts.Refused, request.QueryType = err.Error(), wire.ReadOptimized
		schema, err = c.Schema(command.Context(), request)
	}
	if err != nil {
		return err
	}
	request.Version, _ = schema.Metadata().GetValue(wire.VersionKey)
	request.AsOf = ""
	if facts.Description, err = c.DescribeWith(command.Context(), c.table, request.Version, request.Options); err != nil {
		return err
	}
	for _, field := range schema.Fields() {
		facts.Columns = append(facts.Columns, columnFacts{field.Name, typeName(field), field.Nullable})
	}
	rows, bytes, err := c.Size(command.Context(), request)
	if err != nil {
		return err
	}
	if facts.Bytes = bytes; rows >= 0 {
		facts.Rows = &rows
	}

	if d.format == "json" {
		return printJSON(facts)
	}
	return facts.print()
}

func (f tableFacts) print() error {
	var text strings.Builder
	line := func(cells ...string) {
		for i := range cells {
			cells[i] = render.Escape(cells[i])
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	line("format", f.Format)
	line("version", f.Version)
	line("key", cmp.Or(strings.Join(f.Key, ","), "(none)"))
	if f.Rows != nil {
		line("rows", humanize.Comma(*f.Rows))
	}
	line("size", humanize.IBytes(uint64(max(f.Bytes, 0))))
	if f.Refused != "" {
		line("readable", "only as read_optimized: "+f.Refused)
	}

	text.WriteString("\ncolumns\n")
	for _, column := range f.Columns {
		if !column.Nullable {
			column.Type += " not null"
		}
		line("  "+column.Name, column.Type)
	}
	if len(f.Indexes) > 0 {
		text.WriteString("\nindexes\n")
	}
	for _, index := range f.Indexes {
		state := strings.TrimSuffix(index.State+": "+index.Error, ": ")
		files := fmt.Sprintf("%d of %d files", index.FilesIndexed, index.FilesTotal)
		name := strings.Join(index.On, ",")
		if len(index.Include) > 0 {
			name += " including " + strings.Join(index.Include, ",")
		}
		line("  "+name, files, humanize.IBytes(uint64(index.Bytes)), state)
	}
	if len(f.Versions) > 0 {
		text.WriteString("\nversions\n")
	}
	for _, version := range f.Versions {
		line("  " + version)
	}

	return printAligned(text.String())
}

// typeName leaves out the inner field names and metadata that clutter Arrow's spelling of nested types.
func typeName(of arrow.Field) string {
	switch t := of.Type.(type) {
	case *arrow.MapType:
		return fmt.Sprintf("map<%s, %s>", typeName(t.KeyField()), typeName(t.ItemField()))
	case *arrow.ListType:
		return fmt.Sprintf("list<%s>", typeName(t.ElemField()))
	case *arrow.StructType:
		fields := make([]string, t.NumFields())
		for i, field := range t.Fields() {
			fields[i] = field.Name + ": " + typeName(field)
		}
		return fmt.Sprintf("struct<%s>", strings.Join(fields, ", "))
	}
	return column.TypeName(of)
}
