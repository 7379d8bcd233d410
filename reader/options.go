package reader

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// option is a read option, and the format that takes it. That is "" for one of all formats.
type option struct {
	table.Option
	format string
}

// options holds all read options by name.
var options = func() map[string]option {
	all := map[string]option{plan.WriterZoneOption: {Option: table.Option{Check: checkZone, OfWriters: true, Ignored: true}}}
	for _, f := range formats {
		for _, o := range f.Options {
			all[o.Name] = option{o, f.Name}
		}
	}
	return all
}()

func checkZone(value string) error {
	_, err := plan.Zone(value).Location("")
	return err
}

func (o option) suits(format string) bool { return o.Ignored || o.format == format }

// ParseOptions checks a request's read options, and returns them as plan.View holds them.
func ParseOptions(given map[string]string) (map[string]string, error) {
	if len(given) == 0 {
		return nil, nil
	}
	parsed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch o, known := options[name]; {
		case !known:
			names := slices.Sorted(maps.Keys(options))
			return nil, fault.New(fault.Invalid, "unknown option %q; there are %q%s", name, names, fault.Hint(name, names))
		case given[name] == "":
			continue
		case o.Check != nil:
			if err := o.Check(given[name]); err != nil {
				return nil, err
			}
		}
		parsed[name] = given[name]
	}
	return parsed, nil
}

// WriterOptions returns the names of the read options that describe a table's writers.
func WriterOptions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(options)), func(name string) bool { return !options[name].OfWriters })
}

// WithDefaults gives a view of a table those of some options that it lacks, and that the table's format takes.
func WithDefaults(view plan.View, format string, defaults map[string]string) plan.View {
	if len(defaults) > 0 {
		filled := maps.Clone(defaults)
		maps.DeleteFunc(filled, func(name, _ string) bool { return !options[name].suits(format) })
		maps.Copy(filled, view.Options)
		view.Options = filled
	}
	return view
}

// checkView refuses what a view asks of a format that does not offer it.
func checkView(view plan.View, format string) error {
	for _, name := range slices.Sorted(maps.Keys(view.Options)) {
		if o := options[name]; !o.suits(format) {
			return fault.New(fault.Invalid, "the option %s applies to %s tables, and not to this %s table", name, title(o.format), title(format))
		}
	}
	var incremental []string
	for _, f := range formats {
		if f.Incremental {
			incremental = append(incremental, title(f.Name))
		}
	}
	if view.Since != "" && !slices.Contains(incremental, title(format)) {
		return fault.New(fault.Invalid, "since applies to %s tables, and not to this %s table", strings.Join(incremental, " and "), title(format))
	}
	return nil
}
