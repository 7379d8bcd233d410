package catalog

import (
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader"
)

// TableOptions holds what an operator says of tables' writers, for the calls that do not say it themselves.
// It goes by the name of a table, and "" stands for all.
type TableOptions map[string]map[string]string

// ParseTableOptions reads settings of the form [TABLE:]NAME=VALUE.
func ParseTableOptions(settings []string) (TableOptions, error) {
	options := TableOptions{}
	for _, setting := range settings {
		at := strings.LastIndex(setting, "=")
		if at < 0 || at == len(setting)-1 {
			return nil, fault.New(fault.Invalid, "--table-option must be NAME=VALUE or TABLE:NAME=VALUE, not %q", setting)
		}
		colon := strings.LastIndex(setting[:at], ":")
		table, name, value := setting[:max(colon, 0)], setting[colon+1:at], setting[at+1:]
		if names := reader.WriterOptions(); !slices.Contains(names, name) {
			return nil, fault.New(fault.Invalid, "--table-option can set only %q, not %q%s", names, name, fault.Hint(name, names))
		}
		if _, err := reader.ParseOptions(map[string]string{name: value}); err != nil {
			return nil, err
		}
		if options[table] == nil {
			options[table] = map[string]string{}
		}
		options[table][name] = value
	}
	return options, nil
}

// fill gives a view of a table the options that it lacks.
func (o TableOptions) fill(view plan.View, table, format string) plan.View {
	return reader.WithDefaults(reader.WithDefaults(view, format, o[table]), format, o[""])
}
