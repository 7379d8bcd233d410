package decode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// Retype is for a file format that lacks some of the table's types. It returns a part's stored fields in the
// types that they stand for. It calls standsFor wherever a field and its column are not nested in the same way.
func Retype(in *plan.Input, stored []arrow.Field, standsFor func(stored, wanted arrow.Field) arrow.Field) []arrow.Field {
	written := in.Table.Fields()
	for i, field := range written {
		written[i] = in.Part.Layout.Written(field)
	}
	// The names inside a map resolve only once it is known for one, so each pass may reach deeper.
	for {
		t := retyper{standsFor: standsFor}
		if stored = t.members(stored, in.Part.Layout.Rename(stored), arrow.StructOf(written...)); !t.foundMap {
			return stored
		}
	}
}

type retyper struct {
	standsFor func(stored, wanted arrow.Field) arrow.Field
	foundMap  bool
}

// members returns stored fields, which the table knows as renamed, in the types that they stand for.
func (r *retyper) members(stored, renamed []arrow.Field, table *arrow.StructType) []arrow.Field {
	stored, names := slices.Clone(stored), column.Matcher(renamed)
	for i := range table.NumFields() {
		if at := column.Stored(table.Field(i).Name, names, table); at >= 0 {
			stored[at] = r.field(stored[at], renamed[at], table.Field(i))
		}
	}
	return stored
}

func (r *retyper) field(stored, renamed, wanted arrow.Field) arrow.Field {
	from, to := stored.Type.ID(), wanted.Type.ID()
	switch {
	case from == arrow.STRUCT && to == from:
		stored.Type = arrow.StructOf(r.members(membersOf(stored), membersOf(renamed), wanted.Type.(*arrow.StructType))...)
	case from == arrow.LIST && to == from:
		stored.Type = column.ListOf(r.field(membersOf(stored)[0], membersOf(renamed)[0], membersOf(wanted)[0]))
	case from == arrow.MAP && to == from:
		entry := membersOf(r.field(membersOf(stored)[0], membersOf(renamed)[0], membersOf(wanted)[0]))
		stored.Type = column.MapOf(entry[0], entry[1])
	default:
		stored = r.standsFor(stored, wanted)
		r.foundMap = r.foundMap || stored.Type.ID() == arrow.MAP && from != arrow.MAP
	}
	return stored
}

func membersOf(field arrow.Field) []arrow.Field {
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
