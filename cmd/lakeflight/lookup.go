package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/keyfile"
)

const onUsage = "`names` of the key columns (default: the table's key, else its only index)"

type lookupCommand struct {
	connect connectFlags
	output  outputFlags
	request client.Request
	keyFile string
	reading keyfile.Options
}

func newLookupCommand() *cobra.Command {
	l := &lookupCommand{}
	command := &cobra.Command{
		Use:   "lookup TABLE [KEY... | --keys FILE]",
		Short: "Print the file and position of the rows with the given keys",
		Long: `Print the file and position of the rows with the given keys, and with --columns their values.
Standard error says how many keys matched nothing. Write a key of several columns as a line of CSV,
and put -- before keys that start with a dash.`,
		Example: `  lakeflight lookup /data/trips trip-001 trip-002
  lakeflight lookup /data/trips --on rider --keys riders.csv --columns '*'`,
		Args: tableFirst,
		RunE: action(l.run),
	}
	l.connect.register(command)
	l.output.register(command)
	flags := command.Flags()
	flags.StringSliceVar((*[]string)(&l.request.On), "on", nil, onUsage)
	flags.StringSliceVar(&l.request.Columns, "columns", nil, "`names` of the columns to print with each key, or '*' for all")
	registerVersion(command, &l.request)
	registerAccess(command, &l.request)
	flags.BoolVar(&l.request.Follow, "follow", false, "answer each batch of keys from the latest version, not all from the first")
	flags.StringVar(&l.keyFile, "keys", "", "`file` with a key a line, CSV with a header, JSON, .xlsx or Parquet, and perhaps .gz; - is standard input")
	flags.Func("keys-format", "`ending` to read --keys by, in place of its name's: csv, json, xlsx or parquet, and perhaps .gz after it", l.setKeysFormat)
	flags.StringVar(&l.reading.Sheet, "keys-sheet", "", "`name` of the workbook's sheet with the keys (default: the only one that has them)")
	flags.Var(oneOf(&l.reading.DecimalMark, ".", ","), "keys-decimal-mark", "decimal mark of the numbers in CSV: . or ,; the other may set off thousands")
	return command
}

func (l *lookupCommand) setKeysFormat(text string) error {
	l.reading.Format = strings.TrimPrefix(strings.ToLower(text), ".")
	if !slices.Contains(keyfile.Formats, strings.TrimSuffix(l.reading.Format, ".gz")) {
		return errors.New("use csv, json, xlsx or parquet, with .gz after it if the file is compressed")
	}
	return nil
}

func (l *lookupCommand) run(command *cobra.Command, args []string) error {
	table, arguments := args[0], args[1:]
	if err := l.check(arguments); err != nil {
		return err
	}
	file, fileName := os.Stdin, "standard input"
	if l.keyFile != "" && l.keyFile != "-" {
		var err error
		if file, err = os.Open(l.keyFile); err != nil {
			return err
		}
		defer file.Close()
		fileName = l.keyFile
	}
	c, err := l.connect.openTable(command, table)
	if err != nil {
		return err
	}
	defer c.close()
	l.request.Table = c.table

	on, err := l.keyColumns(command.Context(), c)
	if err != nil {
		return err
	}
	var keys *keyfile.Keys
	if l.keyFile != "" {
		keys, err = keyfile.Open(fileName, file, on, l.reading)
	} else if keys, err = keyfile.Arguments(arguments, on); err != nil {
		err = usageError{err}
	}
	if err != nil {
		return err
	}
	defer keys.Release()

	bar := l.output.startProgress("looking up", "rows")
	defer bar.stop()
	rows, err := c.Lookup(command.Context(), l.request, keys)
	if err != nil {
		return err
	}
	defer rows.Release()
	if err := l.output.write(notedAnswer{rows, keys}, "row", bar); err != nil {
		return err
	}
	bar.stop()
	fmt.Fprintln(os.Stderr, "lakeflight:", keys.Misses())
	return nil
}

// notedAnswer tells the keys which of them were found, as the rows pass.
type notedAnswer struct {
	array.RecordReader
	keys *keyfile.Keys
}

func (a notedAnswer) Next() bool {
	if !a.RecordReader.Next() {
		return false
	}
	a.keys.Found(a.RecordBatch().Column(0))
	return true
}

func (l *lookupCommand) check(arguments []string) error {
	switch {
	case len(arguments) == 0 && l.keyFile == "":
		return usagef("give keys as arguments or with --keys")
	case len(arguments) > 0 && l.keyFile != "":
		return usagef("give keys as arguments or with --keys, not both")
	case l.keyFile == "" && l.reading != keyfile.Options{}:
		return usagef("--keys-format, --keys-sheet and --keys-decimal-mark need --keys")
	}
	return nil
}

// keyColumns asks the server which columns the keys are for, since text is parsed by their types.
func (l *lookupCommand) keyColumns(ctx context.Context, c *connection) ([]arrow.Field, error) {
	answer, err := c.Lookup(ctx, l.request, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Release()
	fields, ok := answer.Schema().FieldsByName("key")
	if !ok {
		return nil, errors.New("the server's answer has no key column")
	}
	key := fields[0]
	if several, ok := key.Type.(*arrow.StructType); ok {
		return several.Fields(), nil
	}
	if len(l.request.On) > 0 {
		key.Name = l.request.On[0]
	} else if l.keyFile != "" { // only a header needs the name
		description, err := c.Describe(ctx, c.table, answer.Version())
		if err != nil {
			return nil, err
		}
		if names := defaultKey(description); len(names) == 1 {
			key.Name = names[0]
		}
	}
	return []arrow.Field{key}, nil
}

func defaultKey(table client.Description) []string {
	if len(table.Key) == 0 && len(table.Indexes) == 1 {
		return table.Indexes[0].On
	}
	return table.Key
}
