package main

import (
	"io"
	"math"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/grpc/metadata"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/flightsql/sql"
	"github.com/lakeflight/lakeflight/internal/expr"
)

type sqlCommand struct {
	connect   connectFlags
	output    outputFlags
	root      string
	queryType string
}

func newSQLCommand() *cobra.Command {
	s := &sqlCommand{}
	command := &cobra.Command{
		Use:   "sql STATEMENT",
		Short: "Run one SQL statement and print its result",
		Long: `Run one SQL statement and print its result. A STATEMENT of - is read from standard input.
Put -- before one that starts with a comment.

Without --server, a table is a location in quotes, or the name of a table beneath --root.`,
		Example: `  lakeflight sql "SELECT id, fare FROM '/data/trips' WHERE city = 'chennai' LIMIT 10"
  lakeflight sql --root /data "SHOW TABLES"
  lakeflight sql --server grpc://127.0.0.1:8815 "SELECT count(*) FROM trips"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return usagef("give one statement, in quotes")
			}
			return nil
		},
		RunE: action(s.run),
	}
	s.connect.register(command)
	s.output.register(command)
	command.Flags().StringVar(&s.root, "root", ".", "`location` with the tables that the statement may name")
	command.Flags().Var(queryType(&s.queryType), "query-type", "snapshot, or read_optimized for base files alone (default: the server's, else snapshot)")
	return command
}

func (s *sqlCommand) run(command *cobra.Command, args []string) error {
	statement := args[0]
	if statement == "-" {
		text, err := io.ReadAll(transform.NewReader(command.InOrStdin(), unicode.BOMOverride(encoding.Nop.NewDecoder())))
		if err != nil {
			return err
		}
		statement = string(text)
	}
	c, statement, err := s.open(command, statement)
	if err != nil {
		return err
	}
	defer c.close()
	ctx := command.Context()
	if parsed, err := sql.Parse(statement, math.MaxInt32); err == nil { // the server reports any error
		ctx = client.WithRoute(ctx, strings.TrimSuffix(parsed.Table.String(), sql.OptimizedSuffix))
	}
	if s.queryType != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "query_type", s.queryType)
	}
	bar := s.output.startProgress("reading", "rows")
	defer bar.stop()
	rows, err := c.SQL(ctx, statement)
	if err != nil {
		return err
	}
	defer rows.Release()
	return s.output.write(rows, "", bar)
}

// open connects to a server that has the statement's table, and returns the statement as it is to be sent.
func (s *sqlCommand) open(command *cobra.Command, text string) (*connection, string, error) {
	flags := command.Flags()
	if flags.Changed("server") && flags.Changed("root") {
		return nil, "", usagef("give --root or --server, not both")
	} else if flags.Changed("server") {
		c, err := s.connect.dial(command, "")
		return c, text, err
	}
	statement, err := sql.Parse(text, math.MaxInt32) // the server applies the limits
	if err != nil {
		return nil, "", err
	}
	table := statement.Table
	location := strings.TrimSuffix(table.String(), sql.OptimizedSuffix)
	if len(table.Parts) != 1 || statement.Kind == sql.ShowTables || !isLocation(location, flags.Changed("root")) {
		c, err := s.connect.startLocal(s.root, "")
		return c, text, err
	}
	c, err := s.connect.openTable(command, location)
	if err != nil || c.table == location {
		return c, text, err
	}
	// The padding keeps the places that errors give.
	name := expr.QuoteName(c.table + table.String()[len(location):])
	padding := max(utf8.RuneCountInString(text[table.Offset:table.End])-utf8.RuneCountInString(name), 0)
	return c, text[:table.Offset] + name + strings.Repeat(" ", padding) + text[table.End:], nil
}

// isLocation tells a location from the name of a table, which has no slash. Taking a folder here for a
// location spares a search of all the others.
func isLocation(name string, hasRoot bool) bool {
	_, err := os.Stat(name)
	return strings.ContainsAny(name, "/"+string(os.PathSeparator)) || !hasRoot && err == nil
}
