package catalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// TableOptions holds what an operator says of tables' writers, for the calls that do not say it themselves.
// It goes by the name of a table, and "" stands for all.
type TableOptions map[string]plan.View

var tableOptionNames = []string{plan.WriterZoneOption, plan.HudiReleaseOption, plan.PaimonReleaseOption}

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
		view := options[table]
		switch {
		case !slices.Contains(tableOptionNames, name):
			return nil, fault.New(fault.Invalid, "--table-option can set only %q, not %q%s", tableOptionNames, name, fault.Hint(name, tableOptionNames))
		case name != plan.HudiReleaseOption:
			if err := view.SetWriters(map[string]string{name: value}); err != nil {
				return nil, err
			}
		case value != plan.Hudi0 && value != plan.Hudi1:
			return nil, fault.New(fault.Invalid, "the option %s must be %s or %s, not %q", name, plan.Hudi0, plan.Hudi1, value)
		default:
			view.HudiRelease = value
		}
		options[table] = view
	}
	return options, nil
}

// fill gives a view of a table the options that it lacks.
func (o TableOptions) fill(view plan.View, table, format string) plan.View {
	if len(o) == 0 {
		return view
	}
	own, all := o[table], o[""]
	view.WriterZone = cmp.Or(view.WriterZone, own.WriterZone, all.WriterZone)
	view.PaimonRelease = cmp.Or(view.PaimonRelease, own.PaimonRelease, all.PaimonRelease)
	if format == "hudi" { // the others refuse it
		view.HudiRelease = cmp.Or(view.HudiRelease, own.HudiRelease, all.HudiRelease)
	}
	return view
}
