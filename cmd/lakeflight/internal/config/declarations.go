package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lakeflight/lakeflight/engine"
)

// eachTable visits a mapping whose keys are the names of tables.
func (f *File) eachTable(node *yaml.Node, what string, visit func(table string, value *yaml.Node) error) error {
	return f.eachEntry(node, what, nil, func(name, value *yaml.Node) error {
		switch {
		case name.Value == "":
			return f.errorAt(name.Line, "a table's name cannot be empty")
		case hasCurlyQuote(name.Value):
			return f.errorAt(name.Line, "use straight quotes around a name")
		}
		return visit(name.Value, value)
	})
}

func hasCurlyQuote(text string) bool { return strings.IndexAny(text, "“‘") == 0 }

func (f *File) readKeys(node *yaml.Node) error {
	f.Keys = map[string][]string{}
	return f.eachTable(node, "keys", func(table string, value *yaml.Node) (err error) {
		if f.Keys[table], err = f.columns("a key", value); err != nil {
			return err
		}
		if err := engine.CheckKey(f.Keys[table]); err != nil {
			return f.errorAt(value.Line, "%w", err)
		}
		return nil
	})
}

// columns returns the names in a list, or a single one. It refuses slips that would pass for a column's name.
func (f *File) columns(what string, node *yaml.Node) (names []string, err error) {
	if node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode && len(node.Content) == 0 {
		return nil, f.errorAt(node.Line, "%s takes a column, or a list such as [a, b]", what)
	}
	items, err := f.list(what, node)
	for _, item := range items {
		switch {
		case node.Kind == yaml.ScalarNode && node.Style == 0 && strings.Contains(item.Value, ","):
			return nil, f.errorAt(item.Line, "put several columns in a list, as in [a, b]")
		case hasCurlyQuote(item.Value):
			return nil, f.errorAt(item.Line, "use straight quotes around a name")
		}
		names = append(names, item.Value)
	}
	return names, err
}

func (f *File) readIndexes(node *yaml.Node) error {
	return f.eachTable(node, "indexes", func(table string, value *yaml.Node) error {
		items := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode && len(value.Content) > 0 {
			items = value.Content
		}
		first := len(f.Indexes)
		for _, item := range items {
			d, err := f.readIndex(table, resolve(item))
			if err != nil {
				return err
			}
			same := func(other engine.DeclaredIndex) bool { return slices.Equal(sorted(other.On), sorted(d.On)) }
			if at := slices.IndexFunc(f.Indexes[first:], same); at >= 0 {
				return f.errorAt(item.Line, "line %d has an index on the same columns", items[at].Line)
			}
			f.Indexes = append(f.Indexes, d)
		}
		return nil
	})
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func (f *File) readIndex(table string, node *yaml.Node) (engine.DeclaredIndex, error) {
	d := engine.DeclaredIndex{Table: table}
	if node.Kind != yaml.MappingNode {
		return d, f.errorAt(node.Line, `write each of a table's indexes as "- on: COLUMN", or as "- {}" for one on its key`)
	}
	err := f.eachEntry(node, "an index", []string{"on", "include"}, func(name, value *yaml.Node) (err error) {
		if name.Value == "on" {
			d.On, err = f.columns("on", value)
		} else {
			d.Include, err = f.columns("include", value)
		}
		if err != nil {
			return err
		}
		if err := d.Check(); err != nil {
			return f.errorAt(value.Line, "%w", err)
		}
		return nil
	})
	return d, err
}
