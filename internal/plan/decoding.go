package plan

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// ValuesVersion is part of the name of every decoded value that is stored. Raise it when a fix makes a decoder or a
// conversion give other values from the same bytes. Indexes then stop serving their copies, and make new ones.
const ValuesVersion = 1

// Decoding describes all but a part's own bytes that decides its values in a column which is no constant: the
// same bytes under the same description give the same values. Unlike Mapping it looks into nested types, and at defaults.
// Indexes store digests of it, so any change makes them build their included columns again.
func (s *Snapshot) Decoding(part *Part, field arrow.Field) string {
	holder := part.Holding(field.Name)
	text := fmt.Appendf(nil, "%d %q %s %s", ValuesVersion, s.ColumnID(field.Name), field.Type, part.Layout.Only(field.Name))
	if layout := holder.Layout; layout != nil && layout.byID != nil {
		text = layout.byID.appendMembers(text, field.Name)
	}
	for i := range s.Fields { // a stored name matches in any letter case, unless it is another column's
		if other := s.Fields[i].Name; other != field.Name && strings.EqualFold(other, field.Name) {
			text = fmt.Appendf(text, " beside %q", other)
		}
	}
	return string(appendMarks(text, field, holder.File))
}

// appendMembers appends the ids of a column's members, by which a dropped one differs from a later one of its name.
func (m *IDMatch) appendMembers(text []byte, name string) []byte {
	own := named(m.Table, name)
	text = appendIdentities(text, own.Members)
	for _, alias := range m.Names {
		if alias.ID == own.ID {
			text = appendIdentities(text, alias.Members)
		}
	}
	return text
}

func appendIdentities(text []byte, fields []Identity) []byte {
	if len(fields) == 0 {
		return text
	}
	text = append(text, '[')
	for _, field := range fields {
		text = appendIdentities(fmt.Appendf(text, "%d%q", field.ID, field.Name), field.Members)
	}
	return append(text, ']')
}

// appendMarks appends the marks and the zoning of a field and of its members.
func appendMarks(text []byte, field arrow.Field, file Opener) []byte {
	text = fmt.Appendf(text, " (%q %q", field.Metadata.Keys(), field.Metadata.Values())
	switch t := field.Type.(type) {
	case *arrow.TimestampType:
		text = append(text, file.Zoning(t)...)
	case arrow.NestedType:
		for _, member := range t.Fields() {
			text = appendMarks(text, member, file)
		}
	}
	return append(text, ')')
}
