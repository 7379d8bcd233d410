// Package coerce converts the keys that a client sends to the type of the column that they search.
// A key finds the rows that a literal of its value finds in a filter, or is refused.
package coerce

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// Keys validates keys and returns them as an array of the same length and of a column's type. A key
// that equals no value of that type becomes null. Keys that already have the type are returned as
// they are, and other results may share memory with them.
//
// Errors are fault.Invalid, except that dictionaries and views which expand too far are
// fault.Exhausted.
func Keys(keys arrow.Array, to arrow.Field) (arrow.Array, error) {
	from := keys.DataType()
	if err := Check(from, to); err != nil {
		return nil, err
	}
	err := Validate(keys)
	if err == nil {
		keys, err = convert(keys, to)
	}
	if err != nil {
		return nil, fault.New(fault.KindOf(err), "keys of type %s for a column of type %s: %w", from, column.TypeName(to), err)
	}
	return keys, nil
}

// Check reports, as fault.Invalid, if keys of type from cannot search a column.
func Check(from arrow.DataType, to arrow.Field) error {
	source, target := familyOf(valueType(from)), familyOf(to.Type)
	_, isDuration := column.DurationUnit(to)
	var reason string
	switch {
	case !isColumnType(to.Type):
		reason = ": such a column cannot be a key"
	case source == localTimes && target == instants:
		reason = ": give the keys a time zone"
	case source == instants && target == localTimes:
		reason = ": send the keys without a time zone"
	case source == target, source == nulls,
		source.isNumber() && target.isNumber(),
		source.isBytes() && target.isBytes(),
		source.isMoment() && target.isMoment(),
		source == texts && (target == times || target.isMoment()),
		source == durations && isDuration:
		return nil
	}
	return fault.New(fault.Invalid, "keys of type %.200s cannot search a column of type %.200s%s", from, column.TypeName(to), reason)
}

func convert(keys arrow.Array, field arrow.Field) (arrow.Array, error) {
	to := field.Type
	source, target := familyOf(valueType(keys.DataType())), familyOf(to)
	dictionary, encoded := keys.(*array.Dictionary)
	switch {
	case arrow.TypeEqual(keys.DataType(), to):
		return keys, nil
	case source == nulls || keys.Len() == 0:
		return array.MakeArrayOfNull(memory.DefaultAllocator, to, keys.Len()), nil
	case source == texts && column.Marked(field, column.MarkUUID):
		return parseUUIDs(keys)
	case source == uuids && target == texts:
		return formatUUIDs(keys), nil
	case target.isBytes():
		return toBytes(keys, to)
	case source == texts:
		return parseTexts(keys, field)
	case encoded:
		// Expanding comes first, so that an entry which no key uses cannot fail the batch.
		return convert(expand(dictionary), field)
	case source == floats && target == floats:
		return toFloats(keys, to), nil
	case target == floats:
		return exactToFloats(keys, field)
	case source == floats && target == decimals:
		return floatsToDecimals(keys, field)
	case source == floats:
		return floatsToIntegers(keys, to)
	case source == decimals || target == decimals:
		return rescaleDecimals(keys, to), nil
	case source == durations:
		unit, _ := column.DurationUnit(field)
		return retype(rescaleIntegers(keys, &arrow.DurationType{Unit: unit}).Data(), to), nil
	}
	return rescaleIntegers(keys, to), nil
}
