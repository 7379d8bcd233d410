package paimon

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/merge/runs"
	"github.com/lakeflight/lakeflight/reader/internal/resolve/runmerge"
)

// loneFileRules are for a file that overlaps no other, but may hold retractions. No engine sees its records.
var loneFileRules = &runmerge.Rules{KindField: "_VALUE_KIND"}

var mergeModes = map[string]runs.Mode{
	"deduplicate": runs.Deduplicate, "first-row": runs.FirstRow, "partial-update": runs.PartialUpdate, "aggregation": runs.Aggregation,
}

// mergeConfig is what merging depends on. It remembers the first option that it has to refuse.
type mergeConfig struct {
	fields     []arrow.Field
	primaryKey []string
	options    map[string]string
	err        error
}

// mergeRules returns how the overlapping files of a table with these columns and options merge.
func mergeRules(fields []arrow.Field, primaryKey, partitionKeys []string, options map[string]string) (*runmerge.Rules, error) {
	c := &mergeConfig{fields: fields, primaryKey: primaryKey, options: options}
	rules := &runmerge.Rules{SequenceField: "_SEQUENCE_NUMBER", KindField: loneFileRules.KindField}
	rules.Key = slices.DeleteFunc(slices.Clone(primaryKey), func(name string) bool { return slices.Contains(partitionKeys, name) })
	if len(rules.Key) == 0 || slices.ContainsFunc(rules.Key, func(name string) bool { return !c.sortable(name) }) {
		return nil, fault.New(fault.Unsupported, "cannot merge by the primary key %q: it needs scalar columns besides the partition's", primaryKey)
	}
	if list := options["sequence.field"]; list != "" {
		for name := range strings.SplitSeq(list, ",") {
			rules.Ordering = append(rules.Ordering, strings.TrimSpace(name))
		}
		c.requireSortable("sequence.field", rules.Ordering)
	}
	switch strings.ToLower(options["sequence.field.sort-order"]) {
	case "", "ascending":
	case "descending":
		rules.Descending = true
	default:
		c.refuse("sequence.field.sort-order", "it is neither ascending nor descending")
	}
	rules.Engine = c.engine(rules.Ordering)
	if c.err != nil {
		return nil, c.err
	}
	return rules, nil
}

func (c *mergeConfig) engine(ordering []string) runs.Engine {
	mode, known := mergeModes[strings.ToLower(cmp.Or(c.options["merge-engine"], "deduplicate"))]
	if !known {
		c.refuse("merge-engine", "the engines are deduplicate, first-row, partial-update and aggregation")
	}
	e := runs.Engine{Mode: mode}
	e.IgnoreDelete = c.flag("ignore-delete", "first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete")
	e.Lookup = mode != runs.FirstRow &&
		(c.flag("deletion-vectors.enabled") || c.flag("force-lookup") || strings.EqualFold(c.options["changelog-producer"], "lookup"))
	switch mode {
	case runs.PartialUpdate:
		c.partialUpdate(&e)
	case runs.Aggregation:
		c.aggregation(&e, ordering)
	}
	return e
}

func (c *mergeConfig) refuse(option, reason string) {
	if c.err == nil {
		c.err = fault.New(fault.Unsupported, "%s=%s is not supported: %s", option, c.options[option], reason)
	}
}

// flag returns the value of a boolean option, under the first of its names that is set.
func (c *mergeConfig) flag(names ...string) bool {
	for _, option := range names {
		if value, set := c.options[option]; set {
			if !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false") {
				c.refuse(option, "it is neither true nor false")
			}
			return strings.EqualFold(value, "true")
		}
	}
	return false
}

// typeOf returns nil if there is no such column.
func (c *mergeConfig) typeOf(name string) arrow.DataType {
	if at := slices.IndexFunc(c.fields, func(f arrow.Field) bool { return f.Name == name }); at >= 0 {
		return c.fields[at].Type
	}
	return nil
}

func (c *mergeConfig) sortable(name string) bool {
	t := c.typeOf(name)
	return t != nil && !arrow.IsNested(t.ID())
}

func (c *mergeConfig) requireSortable(option string, names []string) {
	for _, name := range names {
		if !c.sortable(name) {
			c.refuse(option, "the table has no scalar column "+name)
		}
	}
}
