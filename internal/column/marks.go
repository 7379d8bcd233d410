package column

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// The marks that have a value.
const (
	markID      = "id"
	markInitial = "initial"
)

func withMark(field arrow.Field, mark, value string) arrow.Field {
	keys, values := field.Metadata.Keys(), field.Metadata.Values()
	field.Metadata = arrow.NewMetadata(append([]string{mark}, keys...), append([]string{value}, values...))
	return field
}

// WithID returns a stored field with the id that its file gives it.
func WithID(field arrow.Field, id int) arrow.Field { return withMark(field, markID, strconv.Itoa(id)) }

// ID returns the id of a stored field, if it has one.
func ID(field arrow.Field) (int, bool) {
	text, ok := field.Metadata.GetValue(markID)
	if !ok {
		return 0, false
	}
	id, _ := strconv.Atoi(text)
	return id, true
}

// WithDefault returns a scalar field that has a value, as Vector.Bytes gives it, in files that lack it.
func WithDefault(field arrow.Field, value []byte) arrow.Field {
	return withMark(field, markInitial, string(value))
}

// WithMark returns a field with one more mark.
func WithMark(field arrow.Field, mark string) arrow.Field {
	if Marked(field, mark) {
		return field
	}
	return withMark(field, mark, "")
}

// AsDuration returns a field of integers that count a unit of time.
func AsDuration(field arrow.Field, unit arrow.TimeUnit) arrow.Field {
	return withMark(field, markDuration, unit.String())
}

// DurationUnit returns the unit of time that a field counts, if it is a duration.
func DurationUnit(field arrow.Field) (arrow.TimeUnit, bool) {
	if name, ok := field.Metadata.GetValue(markDuration); ok {
		for _, unit := range arrow.TimeUnitValues {
			if unit.String() == name {
				return unit, true
			}
		}
	}
	return 0, false
}
