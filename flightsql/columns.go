package flightsql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/flightsql/sql"
	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/wire"
)

// qualifies reports whether some parts of a name are the table's alias or one of its names.
func (s *selection) qualifies(parts []string) bool {
	name := strings.Join(parts, ".")
	if s.Alias != "" {
		return strings.EqualFold(name, s.Alias)
	}
	schema, table := splitName(s.table.Request.Table)
	_, written := splitName(s.Table.String())
	return slices.ContainsFunc([]string{table, written, schema + "." + table, schema + "." + written},
		func(spelling string) bool { return strings.EqualFold(name, spelling) })
}

// unqualified strips the table from a name. A struct column may be called as the table is, and is
// meant unless the table has a column with the name that follows.
func (s *selection) unqualified(parts []string) []string {
	for n := len(parts) - 1; n > 0; n-- {
		if s.qualifies(parts[:n]) && (s.matcher.Match(parts[n]) >= 0 || s.matcher.Match(parts[0]) < 0) {
			return parts[n:]
		}
	}
	return parts
}

// bindItems resolves the select list.
func (s *selection) bindItems() error {
	s.shape = shape{sources: []string{}}
	var fields []arrow.Field
	sources := map[int]int{} // by the column's place in the table
	sourceOf := func(at int) int {
		if _, known := sources[at]; !known {
			sources[at], s.shape.sources = len(sources), append(s.shape.sources, s.names[at])
		}
		return sources[at]
	}
	add := func(o output, name string, field arrow.Field) {
		if instant, ok := field.Type.(*arrow.TimestampType); ok && instant.TimeZone != "" && s.handle.Session.TimestampZone == noZone {
			field.Type, s.shape.retypes = &arrow.TimestampType{Unit: instant.Unit}, true
		}
		field.Name, field.Nullable = name, true
		s.shape.outputs, fields = append(s.shape.outputs, o), append(fields, field)
	}
	for _, item := range s.Items {
		switch {
		case item.Star && item.Parts != nil && !s.qualifies(item.Parts):
			return s.Errorf(item.Offset, "%.80q is not the table of this statement, which is %q", item.Name, cmp.Or(s.Alias, s.Table.String()))
		case item.Star && len(s.table.Unreadable) > 0:
			return s.At(item.Offset, s.table.Unreadable.Refusal("*"))
		case item.Star:
			for at := range s.table.Columns {
				add(output{source: sourceOf(at)}, s.names[at], s.table.Schema.Field(at))
			}
		case item.Count:
			s.shape.counts = true
			add(output{}, cmp.Or(item.Alias, "count(*)"), arrow.Field{Type: arrow.PrimitiveTypes.Int64})
		case item.Constant != nil:
			value, err := expr.Equal(column.Field("", item.Constant.Type()), []expr.Constant{*item.Constant})
			if err != nil || value.IsNull(0) && !item.Constant.IsNull() {
				return s.Errorf(item.Offset, "the literal does not fit the type %s", typeName(item.Constant.Type()))
			}
			add(output{constant: column.FromArray(value)}, cmp.Or(item.Alias, item.Constant.Text), arrow.Field{Type: value.DataType()})
		default:
			path, field, err := s.resolve(item.Name)
			if err != nil {
				return err
			}
			add(output{source: sourceOf(path[0]), path: path[1:]}, cmp.Or(item.Alias, field.Name), field)
		}
		if len(fields) > sql.MaxColumns {
			return fault.New(fault.Exhausted, "the select list has more than %d columns", sql.MaxColumns)
		}
	}
	var metadata arrow.Metadata
	if s.Table.Parts != nil {
		metadata = arrow.NewMetadata([]string{wire.VersionKey}, []string{s.table.Request.Version})
	}
	s.shape.finish(arrow.NewSchema(fields, &metadata))
	return nil
}

// resolve returns the way from the table down to a column, or to a field of a struct.
func (s *selection) resolve(name sql.Name) (path []int, field arrow.Field, err error) {
	parts, names, fieldAt := s.unqualified(name.Parts), s.names, s.table.Schema.Field
	for i, part := range parts {
		matcher := s.matcher
		if i > 0 {
			parent, ok := field.Type.(*arrow.StructType)
			if !ok {
				return nil, field, s.Errorf(name.Offset, "column %q is not a struct, so it has no field %.80q", field.Name, part)
			}
			names, fieldAt = column.Names(parent.Fields()), parent.Field
			matcher = fault.NewMatcher(names)
		}
		at := matcher.Match(part)
		if at < 0 && i > 0 {
			return nil, field, s.Errorf(name.Offset, "column %q has no field %.80q%s", field.Name, part, fault.Hint(part, names))
		} else if err := s.table.Unreadable.Refusal(part); at < 0 && err != nil {
			return nil, field, s.At(name.Offset, err)
		} else if at < 0 {
			return nil, field, s.Errorf(name.Offset, "no column %.80q%s", strings.Join(parts, "."), fault.Hint(parts[len(parts)-1], names))
		}
		path, field = append(path, at), fieldAt(at)
	}
	return path, field, nil
}
