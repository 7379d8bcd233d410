package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/limits"
)

// MaxDepth limits how deeply types nest, since everything that walks them recurses.
const MaxDepth = limits.DeepestType

// Marks on a field, as keys of its metadata. They guide Convert and never reach a client.
const (
	// MarkMillis says that the table declares milliseconds, whatever a file calls its values.
	MarkMillis = "millis"
	// MarkDefault says that the field has a default other than null.
	MarkDefault = "default"
	// MarkViaText says that a stored float widens through its decimal digits, so 0.1f becomes 0.1.
	MarkViaText = "via text"
	// MarkUntyped says that a file gave the field no type, as all its values are null.
	MarkUntyped = "untyped"
	// MarkPromoted says that files may hold dates for the field's timestamps, bytes for its text, or
	// plain integers for its times.
	MarkPromoted = "promoted"
	// MarkExact says that a stored integer must not be rounded to become one of the field's floats.
	MarkExact = "exact"
)

// The marks that say what a field's values mean where its type cannot. Clients see them.
const (
	// MarkUUID says that the field's bytes are UUIDs, which people read and write as text.
	MarkUUID = "lakeflight.uuid"
	// markDuration gives the unit of time that the field's integers count.
	markDuration = "lakeflight.duration"
)

// Field returns a field that may be null, as all fields but a map's keys are.
func Field(name string, t arrow.DataType, marks ...string) arrow.Field {
	field := arrow.Field{Name: name, Type: t, Nullable: true}
	if len(marks) > 0 {
		field.Metadata = arrow.NewMetadata(marks, make([]string, len(marks)))
	}
	return field
}

// Marked reports whether a field carries a mark.
func Marked(field arrow.Field, mark string) bool { return field.Metadata.FindKey(mark) >= 0 }

// Names returns the fields' names.
func Names(fields []arrow.Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// ListOf returns the type of a list of element, whatever that was called.
func ListOf(element arrow.Field) arrow.DataType {
	element.Name, element.Nullable = "element", true
	return arrow.ListOfField(element)
}

// MapOf returns the type of a map, whatever its key and value were called.
func MapOf(key, value arrow.Field) arrow.DataType {
	key.Name, key.Nullable = "key", false
	value.Name, value.Nullable = "value", true
	return arrow.MapOfFields(key, value)
}

// Timestamp returns a timestamp type, in UTC or without a zone.
func Timestamp(unit arrow.TimeUnit, utc bool) arrow.DataType {
	if utc {
		return &arrow.TimestampType{Unit: unit, TimeZone: "UTC"}
	}
	return &arrow.TimestampType{Unit: unit}
}

// Rewrite returns field with every field in it, from the leaves up, replaced by what change returns.
func Rewrite(field arrow.Field, change func(arrow.Field) arrow.Field) arrow.Field {
	switch t := field.Type.(type) {
	case *arrow.MapType:
		field.Type = MapOf(Rewrite(t.KeyField(), change), Rewrite(t.ItemField(), change))
	case *arrow.ListType:
		field.Type = ListOf(Rewrite(t.ElemField(), change))
	case *arrow.StructType:
		fields := t.Fields()
		for i := range fields {
			fields[i] = Rewrite(fields[i], change)
		}
		field.Type = arrow.StructOf(fields...)
	}
	return change(field)
}

// Unmarked returns field, at any depth, with only the marks that clients see.
func Unmarked(field arrow.Field) arrow.Field {
	return Rewrite(field, func(f arrow.Field) arrow.Field {
		marks := f.Metadata
		f.Metadata = arrow.Metadata{}
		for _, mark := range []string{MarkUUID, markDuration} {
			if value, ok := marks.GetValue(mark); ok {
				f = withMark(f, mark, value)
			}
		}
		return f
	})
}

// TypeName formats a field's type for people.
func TypeName(field arrow.Field) string {
	if unit, ok := DurationUnit(field); ok {
		return "duration[" + unit.String() + "]"
	} else if Marked(field, MarkUUID) {
		return "uuid"
	}
	return Unmarked(field).Type.String()
}

// WithUnit returns field with the unit of each timestamp in it replaced by what unit returns.
func WithUnit(field arrow.Field, unit func(arrow.TimeUnit) arrow.TimeUnit) arrow.Field {
	return Rewrite(field, func(f arrow.Field) arrow.Field {
		if t, ok := f.Type.(*arrow.TimestampType); ok {
			f.Type = Timestamp(unit(t.Unit), t.TimeZone != "")
		}
		return f
	})
}

// Served returns a stored field as a table serves it: no timestamp is coarser than microseconds.
func Served(field arrow.Field) arrow.Field {
	return WithUnit(field, func(unit arrow.TimeUnit) arrow.TimeUnit { return max(unit, arrow.Microsecond) })
}

// DecimalFromBigEndian reads a two's-complement integer as the low and high words of a decimal.
// It reports false if the integer does not fit.
func DecimalFromBigEndian(b []byte) (words [2]uint64, ok bool) {
	if len(b) == 0 {
		return words, true
	}
	sign := uint64(int64(int8(b[0])) >> 63)
	low, high := sign, sign
	for _, digit := range b {
		if high>>55 != sign>>55 {
			return words, false
		}
		low, high = low<<8|uint64(digit), high<<8|low>>56
	}
	return [2]uint64{low, high}, true
}
