package reader

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/plan"
)

// retyped is a file whose encoding lacks some of the table's types, with the types that its fields stand
// for. Its cursors decode straight into those.
type retyped struct {
	decodable
	fields []arrow.Field
}

func (r retyped) Fields() []arrow.Field { return r.fields }

func (p *openPart) retype(file decodable) retyped {
	written := p.reader.table.Fields()
	for i, field := range written {
		written[i] = p.part.Layout.Written(field)
	}
	// The names inside a map resolve only once it is known for one, so each pass may reach deeper.
	for fields := file.Fields(); ; {
		t := retyper{encoding: p.part.Encoding}
		if fields = t.members(fields, p.part.Layout.Rename(fields), arrow.StructOf(written...)); !t.foundMap {
			return retyped{file, fields}
		}
	}
}

type retyper struct {
	encoding plan.Encoding
	foundMap bool
}

// members returns stored fields, which the table knows as renamed, in the types that they stand for.
func (r *retyper) members(stored, renamed []arrow.Field, table *arrow.StructType) []arrow.Field {
	stored, names := slices.Clone(stored), column.Names(renamed)
	for i := range table.NumFields() {
		if at := column.Stored(table.Field(i).Name, names, table); at >= 0 {
			stored[at] = r.field(stored[at], renamed[at], table.Field(i))
		}
	}
	return stored
}

func (r *retyper) field(stored, renamed, wanted arrow.Field) arrow.Field {
	from, to := stored.Type.ID(), wanted.Type.ID()
	switch inORC := r.encoding == plan.ORC; {
	case from == arrow.STRUCT && to == from:
		stored.Type = arrow.StructOf(r.members(membersOf(stored), membersOf(renamed), wanted.Type.(*arrow.StructType))...)
	case from == arrow.LIST && to == from:
		stored.Type = column.ListOf(r.field(membersOf(stored)[0], membersOf(renamed)[0], membersOf(wanted)[0]))
	case from == arrow.MAP && to == from:
		entry := membersOf(r.field(membersOf(stored)[0], membersOf(renamed)[0], membersOf(wanted)[0]))
		stored.Type = column.MapOf(entry[0], entry[1])
	case from == arrow.LIST && to == arrow.MAP && !inORC:
		// Avro's maps have strings for keys. Other maps are arrays of pairs.
		if entry := membersOf(membersOf(stored)[0]); slices.Equal(column.Names(entry), []string{"key", "value"}) {
			stored.Type, r.foundMap = column.MapOf(entry[0], entry[1]), true
		}
	case from == arrow.INT32 && to == arrow.TIME64 && inORC:
		stored.Type = arrow.FixedWidthTypes.Time64us
	case from == arrow.TIMESTAMP && to == from && inORC:
		unit := wanted.Type.(*arrow.TimestampType).Unit
		if column.Marked(wanted, column.MarkMillis) {
			unit = arrow.Millisecond
		}
		return column.WithUnit(stored, func(arrow.TimeUnit) arrow.TimeUnit { return unit })
	}
	return stored
}

func membersOf(field arrow.Field) []arrow.Field {
	if nested, ok := field.Type.(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
