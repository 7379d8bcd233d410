package paimon

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/merge/runs"
)

const (
	aggregationRemoves   = "aggregation.remove-record-on-delete"
	partialUpdateRemoves = "partial-update.remove-record-on-delete"
	sequenceGroupRemoves = "partial-update.remove-record-on-sequence-group"
)

func (c *mergeConfig) aggregation(e *runs.Engine, ordering []string) {
	e.IgnoreDelete, e.RemoveOnDelete, e.Columns = false, c.flag(aggregationRemoves), map[string]runs.Column{}
	for _, field := range c.fields {
		function, option := c.function(field.Name)
		switch {
		case slices.Contains(c.primaryKey, field.Name):
			continue
		case slices.Contains(ordering, field.Name):
			function = runs.LastValue
		case function == "":
			function = runs.LastNonNull
		}
		e.Columns[field.Name] = c.aggregated(field, function, option)
	}
}

func (c *mergeConfig) partialUpdate(e *runs.Engine) {
	e.RemoveOnDelete, e.Columns = c.flag(partialUpdateRemoves), map[string]runs.Column{}
	for _, option := range slices.Sorted(maps.Keys(c.options)) {
		if rest, ok := strings.CutPrefix(option, "fields."); ok && strings.HasSuffix(rest, ".sequence-group") {
			c.addGroup(e, option, strings.Split(strings.TrimSuffix(rest, ".sequence-group"), ","))
		}
	}
	if e.RemoveOnDelete && (e.IgnoreDelete || len(e.Groups) > 0) {
		c.refuse(partialUpdateRemoves, "Paimon allows it with neither ignore-delete nor a sequence group")
	}
	if list, set := c.options[sequenceGroupRemoves]; set {
		for name := range strings.SplitSeq(list, ",") {
			if column := e.Columns[name]; column.Function == runs.Sequence && !e.IgnoreDelete {
				e.Groups[column.Group-1].Removes = true
			} else {
				c.refuse(sequenceGroupRemoves, "it must name columns that order a sequence group, and ignore-delete must be off")
			}
		}
	}
	for _, field := range c.fields {
		group := e.Columns[field.Name].Group
		switch function, option := c.function(field.Name); {
		case slices.Contains(c.primaryKey, field.Name), e.Columns[field.Name].Function == runs.Sequence:
		case group == 0:
			if function != "" && function != runs.LastNonNull {
				c.refuse(option, "a partial update aggregates only within a sequence group, and column "+field.Name+" is in none")
			}
			e.Columns[field.Name] = runs.Column{Function: runs.LastNonNull}
		case function != "":
			column := c.aggregated(field, function, option)
			column.Group = group
			e.Columns[field.Name] = column
		}
	}
}

// addGroup refuses groups that share a column, where Paimon's result depends on the order of a hash table.
func (c *mergeConfig) addGroup(e *runs.Engine, option string, sequence []string) {
	c.requireSortable(option, sequence)
	e.Groups = append(e.Groups, runs.Group{Sequence: sequence})
	for _, name := range slices.Concat(strings.Split(strings.TrimRight(c.options[option], ","), ","), sequence) {
		column := runs.Column{Function: runs.Replace, Group: len(e.Groups)}
		if slices.Contains(sequence, name) {
			column.Function = runs.Sequence
		}
		switch known, taken := e.Columns[name]; {
		case c.typeOf(name) == nil:
			c.refuse(option, "the table has no column "+name)
		case slices.Contains(c.primaryKey, name):
			c.refuse(option, "column "+name+" is part of the primary key")
		case taken && known.Group != column.Group:
			c.refuse(option, "column "+name+" is in another sequence group too")
		}
		e.Columns[name] = column
	}
}

// function returns the aggregate function that the options give a column, or "", and the option that does.
func (c *mergeConfig) function(name string) (runs.Function, string) {
	option := "fields." + name + ".aggregate-function"
	if _, set := c.options[option]; !set {
		option = "fields.default-aggregate-function"
	}
	if c.options[option] == "first_not_null_value" {
		return runs.FirstNonNull, option
	}
	return runs.Function(c.options[option]), option
}

func (c *mergeConfig) aggregated(field arrow.Field, function runs.Function, option string) runs.Column {
	prefix, id := "fields."+field.Name+".", field.Type.ID()
	column := runs.Column{Function: function, IgnoreRetract: c.flag(prefix + "ignore-retract")}
	if column.IgnoreRetract && c.flag(aggregationRemoves) {
		c.refuse(prefix+"ignore-retract", "Paimon does not allow it with "+aggregationRemoves)
	}
	suits := true
	switch function {
	case runs.LastValue, runs.LastNonNull, runs.FirstValue, runs.FirstNonNull:
	case runs.Min, runs.Max:
		suits = !arrow.IsNested(id)
	case runs.BoolAnd, runs.BoolOr:
		suits = id == arrow.BOOL
	case runs.Sum, runs.Product:
		suits = arrow.IsSignedInteger(id) || arrow.IsFloating(id) || id == arrow.DECIMAL128
	case runs.ListAgg:
		suits, column.Delimiter, column.Distinct = id == arrow.STRING, ",", c.flag(prefix+"distinct")
		if delimiter, set := c.options[prefix+"list-agg-delimiter"]; set {
			column.Delimiter = delimiter
		}
	case runs.Collect:
		if suits = id == arrow.LIST; c.flag(prefix + "distinct") {
			c.refuse(prefix+"distinct", "collect then gives its elements in the order of a Java hash table")
		}
	default:
		c.refuse(option, "column "+field.Name+" must be merged, and the function is not implemented; "+
			"after a full compaction nothing needs merging")
	}
	if !suits {
		c.refuse(option, "column "+field.Name+" has type "+field.Type.String())
	}
	return column
}
