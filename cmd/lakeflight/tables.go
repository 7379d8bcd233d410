package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
)

type tablesCommand struct {
	connect connectFlags
}

func newTablesCommand() *cobra.Command {
	t := &tablesCommand{}
	command := &cobra.Command{
		Use:   "tables [ROOT]",
		Short: "Print the names of the tables beneath a folder, or on a server",
		Long:  "Print the names of the tables beneath ROOT, which defaults to the current folder, or on a server.",
		Args:  cobra.MaximumNArgs(1),
		RunE:  action(t.run),
	}
	t.connect.register(command)
	return command
}

func (t *tablesCommand) run(command *cobra.Command, args []string) error {
	c, err := t.open(command, args)
	if err != nil {
		return err
	}
	defer c.close()
	names, err := c.Tables(command.Context())
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := fmt.Println(render.Escape(name)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tablesCommand) open(command *cobra.Command, roots []string) (*connection, error) {
	switch remote := command.Flags().Changed("server"); {
	case remote && len(roots) > 0:
		return nil, usagef("give ROOT or --server, not both")
	case remote:
		return t.connect.dial(command, "")
	case len(roots) == 0 && len(t.connect.catalogs) > 0:
		return t.connect.startLocal("", "")
	case len(roots) == 0:
		return t.connect.startLocal(".", "")
	case roots[0] == "":
		return nil, usagef("ROOT is empty")
	}
	return t.connect.startLocal(roots[0], "")
}
