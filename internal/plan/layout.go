package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Identity is a field that keeps its id when it is renamed or moved. The members of a list are one
// called element, and those of a map are key and value.
type Identity struct {
	ID      int
	Name    string
	Members []Identity
}

// Layout says which of a part's fields hold the table's columns, where their names do not. It lists
// only the exceptions, so adding, dropping or moving a column leaves it as it was. Nil lists none.
type Layout struct {
	moves []move
	casts []Cast
	// byID takes the place of moves where files have ids of their own.
	byID     *IDMatch
	overlays []Overlay
	// overlaid holds the place among overlays of each of their columns.
	overlaid map[string]int
	text     string
}

// Cast is a change of a column's type that column.Convert does not make as the format does.
type Cast struct {
	// From is the column, with the types that the part was written with.
	From arrow.Field
	// Name stands in digests for what Apply does.
	Name string
	// Apply consumes values of From's type, and returns those of the column's.
	Apply func(*column.Vector) (*column.Vector, error)
}

type move struct {
	stored string
	// current is empty for a dropped field whose name a later column has taken.
	current string
	members *Layout
}

// NewLayout matches the fields that a part was written with to the table's, by id.
func NewLayout(stored, table []Identity) *Layout {
	byID, names := map[int]Identity{}, map[string]bool{}
	for _, field := range table {
		byID[field.ID], names[strings.ToLower(field.Name)] = field, true
	}
	var moves []move
	for _, field := range stored {
		current, kept := byID[field.ID]
		m := move{stored: field.Name, current: current.Name, members: NewLayout(field.Members, current.Members)}
		if kept && (m.stored != m.current || m.members != nil) || !kept && names[strings.ToLower(m.stored)] {
			moves = append(moves, m)
		}
	}
	slices.SortFunc(moves, func(a, b move) int { return strings.Compare(a.stored, b.stored) })
	return layoutOf(moves, nil)
}

// WithCasts returns the layout with these casts in the place of its own.
func (l *Layout) WithCasts(casts []Cast) *Layout {
	if l == nil {
		return layoutOf(nil, casts)
	}
	if l.byID != nil {
		return &Layout{byID: l.byID, casts: casts, text: LayoutByID(*l.byID).text + layoutOf(nil, casts).String()}
	}
	return layoutOf(l.moves, casts)
}

func layoutOf(moves []move, casts []Cast) *Layout {
	if len(moves) == 0 && len(casts) == 0 {
		return nil
	}
	var text []byte
	for _, m := range moves {
		text = fmt.Appendf(text, "(%q %q%s)", m.stored, m.current, m.members)
	}
	for _, cast := range casts {
		text = fmt.Appendf(text, "[%q %s]", cast.From.Name, cast.Name)
	}
	return &Layout{moves: moves, casts: casts, text: string(text)}
}

// String stands for the layout in digests. It is empty for nil.
func (l *Layout) String() string {
	if l == nil {
		return ""
	}
	return l.text
}

// Only returns as much of the layout as bears on the named columns. Where that is nil, what a part
// stores under those names, statistics included, is about those columns.
func (l *Layout) Only(columns ...string) *Layout {
	if l == nil {
		return nil
	}
	if l.overlays != nil {
		return l.onlyOverlaid(columns)
	}
	wanted := fault.NewMatcher(columns)
	casts := slices.DeleteFunc(slices.Clone(l.casts), func(c Cast) bool { return wanted.Index(c.From.Name) < 0 })
	if l.byID != nil {
		return &Layout{byID: l.byID, casts: casts, text: l.byID.textOf(columns) + layoutOf(nil, casts).String()}
	}
	return layoutOf(slices.DeleteFunc(slices.Clone(l.moves), func(m move) bool {
		return wanted.Index(m.current) < 0 && !slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, m.stored) })
	}), casts)
}

func (l *Layout) cast(name string) *Cast {
	if overlay := l.overlayOf(name); overlay != nil {
		return overlay.Layout.cast(name)
	}
	for i := 0; l != nil && i < len(l.casts); i++ {
		if l.casts[i].From.Name == name {
			return &l.casts[i]
		}
	}
	return nil
}

// Casts reports whether a column's stored values are cast, so that a file's statistics do not bound it.
func (l *Layout) Casts(name string) bool { return l.cast(name) != nil }

// Written returns a column with the types that its stored values are to have before any cast.
func (l *Layout) Written(field arrow.Field) arrow.Field {
	if cast := l.cast(field.Name); cast != nil {
		return cast.From
	}
	return field
}

// Convert is column.Convert, and then the column's cast if it has one.
func (l *Layout) Convert(v *column.Vector, to arrow.Field) (*column.Vector, error) {
	v, err := column.Convert(v, l.Written(to))
	if cast := l.cast(to.Name); cast != nil && err == nil {
		return cast.Apply(v)
	}
	return v, err
}

// Rename returns a part's fields, in their order and types, under the table's names at every depth.
// A field that must match no column gets an empty name.
func (l *Layout) Rename(stored []arrow.Field) []arrow.Field {
	if l == nil {
		return stored
	}
	if l.byID != nil {
		return l.byID.rename(stored)
	}
	fields, taken := slices.Clone(stored), make(map[string]bool, len(l.moves))
	for _, m := range l.moves {
		taken[m.current] = true
	}
	for i, field := range stored {
		if at, moved := slices.BinarySearchFunc(l.moves, field.Name, func(m move, name string) int { return strings.Compare(m.stored, name) }); moved {
			fields[i].Name, fields[i].Type = l.moves[at].current, l.moves[at].members.renameMembers(field.Type)
		} else if taken[field.Name] {
			fields[i].Name = "" // it was dropped before ids were given out
		}
	}
	return fields
}

func (l *Layout) renameMembers(t arrow.DataType) arrow.DataType {
	if l == nil {
		return t
	}
	switch t := t.(type) {
	case *arrow.MapType:
		entry := l.Rename([]arrow.Field{t.KeyField(), t.ItemField()})
		return column.MapOf(entry[0], entry[1])
	case *arrow.ListType:
		return column.ListOf(l.Rename(t.Fields())[0])
	case *arrow.StructType:
		return arrow.StructOf(l.Rename(t.Fields())...)
	}
	return t
}
