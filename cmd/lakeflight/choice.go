package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakeflight/lakeflight/client"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// choice is a flag with a few allowed values.
type choice struct {
	value   *string
	allowed []string
	// kind is what the help calls the value.
	kind string
}

func oneOf(value *string, allowed ...string) choice { return choice{value, allowed, "name"} }

func (c choice) Type() string   { return c.kind }
func (c choice) String() string { return *c.value }

func (c choice) Set(text string) error {
	at, last := fault.Match(text, c.allowed), len(c.allowed)-1
	if at < 0 {
		return errors.New("use " + strings.Join(c.allowed[:last], ", ") + " or " + c.allowed[last])
	}
	*c.value = c.allowed[at]
	return nil
}

func queryType(value *string) choice {
	return choice{value, []string{wire.Snapshot, wire.ReadOptimized}, "type"}
}

func registerAccess(command *cobra.Command, request *client.Request) {
	command.Flags().Var(oneOf(&request.Access, wire.AccessAuto, wire.AccessScan, wire.AccessNativeIndex), "access",
		"auto (the default), scan to use no index, or native_index to use the table's own first")
}
