package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// reference is a column, or a field within a struct column. A filter has one for each that it reads.
type reference struct {
	scalar
	id     int    // its number among the filter's references
	name   string // with dots, as the schema spells it
	column int    // the place of its top-level column in Filter.Columns
	fields []int  // the way down from there
	uuid   bool   // whether its bytes are UUIDs
}

func newReference(field arrow.Field) *reference {
	return &reference{scalar: scalarOf(field.Type), name: field.Name, uuid: column.Marked(field, column.MarkUUID)}
}

func (r *reference) is(column string) bool { return len(r.fields) == 0 && r.name == column }

func (r *reference) String() string {
	if r.uuid {
		return fmt.Sprintf("column %q of type uuid", r.name)
	}
	return fmt.Sprintf("column %q of type %s", r.name, r.typ)
}

// scope resolves names, and records which columns they need.
type scope struct {
	top     *level
	columns []string
	refs    int
}

// level is the schema, or one column or field, with whatever has been resolved beneath it.
type level struct {
	ref      *reference
	used     bool // whether ref has an id
	fields   []arrow.Field
	names    []string
	byIndex  map[int]*level
	bySyntax map[string]*level // spares a long filter a search of the names for each term
}

func newScope(schema *arrow.Schema) scope { return scope{top: newLevel(nil, schema.Fields())} }

func newLevel(ref *reference, fields []arrow.Field) *level {
	l := &level{ref: ref, fields: fields, byIndex: map[int]*level{}, bySyntax: map[string]*level{}}
	for _, f := range fields {
		l.names = append(l.names, f.Name)
	}
	return l
}

func (s *scope) resolve(a *atom) (*reference, error) {
	l := s.top
	for _, name := range a.path {
		next := l.bySyntax[name]
		if next == nil {
			i := fault.Match(name, l.names)
			if i < 0 {
				return nil, l.unknown(a, name)
			}
			if next = l.byIndex[i]; next == nil {
				next = s.descend(l, i)
			}
			l.byIndex[i], l.bySyntax[name] = next, next
		}
		l = next
	}
	if !l.used {
		l.used, l.ref.id = true, s.refs
		s.refs++
	}
	return l.ref, nil
}

func (s *scope) descend(parent *level, i int) *level {
	field := parent.fields[i]
	ref := newReference(field)
	if up := parent.ref; up != nil {
		ref.name, ref.column, ref.fields = up.name+"."+field.Name, up.column, append(slices.Clip(up.fields), i)
	} else {
		ref.column, s.columns = len(s.columns), append(s.columns, field.Name)
	}
	if t, ok := field.Type.(*arrow.StructType); ok {
		return newLevel(ref, t.Fields())
	}
	return newLevel(ref, nil)
}

func (l *level) unknown(a *atom, name string) error {
	switch {
	case l.ref == nil:
		return unknownColumnError{errorAt(a.offset, "no column %s%s", quote(name), fault.Hint(strings.Join(a.path, "."), l.names)), name}
	case l.ref.typ.ID() != arrow.STRUCT:
		return errorAt(a.offset, "%s is not a struct, so it has no field %s", l.ref, quote(name))
	}
	return errorAt(a.offset, "column %q has no field %s%s", l.ref.name, quote(name), fault.Hint(name, l.names))
}
