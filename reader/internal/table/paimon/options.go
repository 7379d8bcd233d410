package paimon

import (
	"strconv"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// options are a table's properties.
type options map[string]string

// text returns an option's value, or its default if it is not set.
func (o options) text(name, byDefault string) string {
	if value, ok := o[name]; ok {
		return value
	}
	return byDefault
}

// choice returns the value of an option that names one of several things, in lower case.
func (o options) choice(name, byDefault string) string {
	return strings.ToLower(strings.TrimSpace(o.text(name, byDefault)))
}

// isTrue reports whether an option that is off by default is on.
func (o options) isTrue(name string) bool { return o.choice(name, "false") == "true" }

// list returns the trimmed items of a comma-separated option.
func (o options) list(name string) []string { return table.SplitList(o[name]) }

func (o options) number(name string, byDefault int) (int, error) {
	value, ok := o[name]
	if !ok {
		return byDefault, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
	if err != nil {
		return 0, o.refuse(name)
	}
	return int(n), nil
}

// refuse says that a table cannot be read with the value that an option has.
func (o options) refuse(name string) error {
	return fault.New(fault.Unsupported, "the Paimon option %s=%s is not supported", name, o[name])
}

func (o options) mergeEngine() string { return o.choice("merge-engine", "deduplicate") }

func (o options) hasDeletionVectors() bool { return o.isTrue("deletion-vectors.enabled") }
