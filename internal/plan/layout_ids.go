package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// IDMatch matches a table's fields to the ids that files give theirs.
type IDMatch struct {
	Table []Identity
	// Names gives ids to the fields of a file that has none. An id may have several names.
	Names []Identity
	// Positions says that the columns of such a file have the ids 1, 2 and so on instead.
	Positions bool
	// NamesOnly says that Names decides, in any letter case, even in files that have ids. Those names
	// must be the snapshot's ColumnIDs, so the layout adds nothing to the digest of a column.
	NamesOnly bool
	// Owner tells the table from others that have been at its location.
	Owner string
}

// LayoutByID returns the layout of parts whose stored names mean nothing. Renaming a column does not
// change how it stands in digests, unless Names changes too.
func LayoutByID(match IDMatch) *Layout {
	return &Layout{byID: &match, text: Digest(fmt.Appendf(nil, "%q %v %t", match.Owner, match.Names, match.Positions))}
}

func (m *IDMatch) textOf(columns []string) string {
	if m.NamesOnly {
		return ""
	}
	text := fmt.Appendf(nil, "%q %t", m.Owner, m.Positions)
	table, aliases := matcherOf(m.Table), map[int][]string{}
	for _, alias := range m.Names {
		aliases[alias.ID] = append(aliases[alias.ID], alias.Name)
	}
	for _, name := range columns {
		id := -1
		if at := table.Index(name); at >= 0 {
			id = m.Table[at].ID
		}
		text = fmt.Appendf(text, " #%d", id)
		for _, alias := range aliases[id] {
			text = fmt.Appendf(text, "%q", alias)
		}
	}
	return string(text)
}

func matcherOf(fields []Identity) *fault.Matcher {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return fault.NewMatcher(names)
}

// placesByID returns where each id first is among some fields.
func placesByID(fields []Identity) map[int]int {
	places := make(map[int]int, len(fields))
	for i, field := range slices.Backward(fields) {
		places[field.ID] = i
	}
	return places
}

// named returns a field whose id is -1 if there is none of that name.
func named(fields []Identity, name string) Identity {
	if at := slices.IndexFunc(fields, func(f Identity) bool { return f.Name == name }); at >= 0 {
		return fields[at]
	}
	return Identity{ID: -1}
}

func (m *IDMatch) rename(stored []arrow.Field) []arrow.Field {
	hasIDs := slices.ContainsFunc(stored, func(f arrow.Field) bool { _, ok := column.ID(f); return ok })
	names := m.Names
	if m.Positions && !hasIDs {
		names = make([]Identity, len(stored))
		places := placesByID(m.Names)
		for i, field := range stored {
			names[i] = Identity{ID: i + 1, Name: field.Name}
			if at, ok := places[i+1]; ok {
				names[i].Members = m.Names[at].Members
			}
		}
	}
	return renamer{hasIDs && !m.NamesOnly, m.NamesOnly}.fields(stored, m.Table, names)
}

type renamer struct{ hasIDs, anyCase bool }

func (r renamer) fields(stored []arrow.Field, table, names []Identity) []arrow.Field {
	fields := slices.Clone(stored)
	var aliases *fault.Matcher
	if !r.hasIDs {
		aliases = matcherOf(names)
	}
	var places map[int]int
	for i, field := range stored {
		alias := Identity{ID: -1}
		if !r.hasIDs {
			alias = r.alias(names, aliases, field.Name, i)
		} else if id, ok := column.ID(field); ok {
			alias.ID = id
		}
		at, known := i, true // the usual case, which spares a map
		if at >= len(table) || table[at].ID != alias.ID {
			if places == nil {
				places = placesByID(table)
			}
			at, known = places[alias.ID]
		}
		if fields[i].Name = ""; known {
			fields[i].Name, fields[i].Type = table[at].Name, r.members(field.Type, table[at].Members, alias.Members)
		}
	}
	return fields
}

// alias returns the entry for a stored name, which is mostly at the same place.
func (r renamer) alias(names []Identity, matcher *fault.Matcher, name string, place int) Identity {
	if place < len(names) && names[place].Name == name {
		return names[place]
	}
	if at := matcher.Index(name); at >= 0 {
		return names[at]
	}
	if r.anyCase {
		if at := slices.IndexFunc(names, func(f Identity) bool { return strings.EqualFold(f.Name, name) }); at >= 0 {
			return names[at]
		}
	}
	return Identity{ID: -1}
}

// members goes by place in lists and maps, whose elements, keys and values cannot be replaced.
func (r renamer) members(t arrow.DataType, table, names []Identity) arrow.DataType {
	inner := func(field arrow.Field, role string) arrow.Field {
		field.Type = r.members(field.Type, named(table, role).Members, named(names, role).Members)
		return field
	}
	switch t := t.(type) {
	case *arrow.MapType:
		return column.MapOf(inner(t.KeyField(), "key"), inner(t.ItemField(), "value"))
	case *arrow.ListType:
		return column.ListOf(inner(t.ElemField(), "element"))
	case *arrow.StructType:
		return arrow.StructOf(r.fields(t.Fields(), table, names)...)
	}
	return t
}
