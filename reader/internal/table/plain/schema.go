package plain

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// unite adds the members of a file's struct to the table's, by name.
func unite(table, file []arrow.Field) ([]arrow.Field, error) {
	for i, at := range placesOf(column.Names(table), file) {
		if at < 0 {
			table = append(table, file[i])
			continue
		}
		var err error
		if table[at], err = wider(table[at], file[i]); err != nil {
			return nil, err
		}
	}
	return table, nil
}

// placesOf returns which of a table's names each field of a file has, or -1.
func placesOf(names []string, file []arrow.Field) []int {
	places, own := make([]int, len(file)), arrow.StructOf(file...)
	inTable, inFile := fault.NewMatcher(names), column.Matcher(file)
	for i, field := range file {
		at := column.Stored(field.Name, inTable, own)
		// Of two fields whose names differ only in letter case, neither matches a column named in a third way.
		if places[i] = at; at >= 0 && names[at] != field.Name && inFile.Match(names[at]) < 0 {
			places[i] = -1
		}
	}
	return places
}

// wider returns a field that holds the values of both a and b.
func wider(a, b arrow.Field) (arrow.Field, error) {
	b.Name = a.Name
	switch {
	case column.Marked(a, column.MarkUntyped):
		return b, nil
	case column.Marked(b, column.MarkUntyped):
		return a, nil
	case a.Type.ID() == b.Type.ID() && arrow.IsNested(a.Type.ID()):
		return widerNested(a, b)
	case holds(a, b):
		return a, nil
	case holds(b, a):
		return b, nil
	}
	if common, ok := commonNumber(a, b); ok {
		return common, nil
	}
	return a, fault.New(fault.Unsupported, "column %q is %s here, and %s in other files", a.Name, column.TypeName(b), column.TypeName(a))
}

func widerNested(a, b arrow.Field) (arrow.Field, error) {
	if list, ok := a.Type.(*arrow.ListType); ok {
		element := list.ElemField()
		element.Name = a.Name // for messages
		element, err := wider(element, b.Type.(*arrow.ListType).ElemField())
		return column.Field(a.Name, column.ListOf(element)), err
	}
	members := func(f arrow.Field) []arrow.Field {
		if m, ok := f.Type.(*arrow.MapType); ok {
			return []arrow.Field{m.KeyField(), m.ItemField()}
		}
		return slices.Clone(f.Type.(*arrow.StructType).Fields())
	}
	fields, err := unite(members(a), members(b))
	switch {
	case err != nil:
		return a, fault.New(fault.Unsupported, "in %q, %w", a.Name, err)
	case a.Type.ID() == arrow.MAP:
		return column.Field(a.Name, column.MapOf(fields[0], fields[1])), nil
	}
	return column.Field(a.Name, arrow.StructOf(fields...)), nil
}

// holds reports whether every value of narrow is one of wide.
func holds(wide, narrow arrow.Field) bool {
	wideUnit, wideCounts := column.DurationUnit(wide)
	if narrowUnit, narrowCounts := column.DurationUnit(narrow); wideCounts || narrowCounts {
		return wideCounts && narrowCounts && wideUnit >= narrowUnit
	}
	switch id := narrow.Type.ID(); w := wide.Type.(type) {
	case *arrow.TimestampType:
		n, ok := narrow.Type.(*arrow.TimestampType)
		return ok && w.TimeZone == n.TimeZone && w.Unit >= n.Unit
	case *arrow.Time64Type:
		n, ok := narrow.Type.(*arrow.Time64Type)
		return ok && w.Unit >= n.Unit
	case *arrow.BinaryType:
		if column.Marked(wide, column.MarkUUID) {
			return id == arrow.BINARY
		}
		return arrow.IsBaseBinary(id) && !column.Marked(narrow, column.MarkUUID)
	case arrow.FixedWidthDataType:
		if arrow.IsSignedInteger(w.ID()) && arrow.IsSignedInteger(id) || arrow.IsFloating(w.ID()) && arrow.IsFloating(id) {
			return w.BitWidth() >= narrow.Type.(arrow.FixedWidthDataType).BitWidth()
		}
	}
	return arrow.TypeEqual(wide.Type, narrow.Type)
}

// commonNumber returns a type for two kinds of number. pandas writes a column of integers as floats in
// the files where it has a null.
func commonNumber(a, b arrow.Field) (arrow.Field, bool) {
	if arrow.IsFloating(a.Type.ID()) {
		a, b = b, a
	}
	whole, scale, ok := digitsOf(a)
	if arrow.IsFloating(b.Type.ID()) {
		return column.Field(a.Name, arrow.PrimitiveTypes.Float64, column.MarkExact), ok && scale == 0
	}
	otherWhole, otherScale, otherOK := digitsOf(b)
	common := &arrow.Decimal128Type{Precision: max(whole, otherWhole) + max(scale, otherScale), Scale: max(scale, otherScale)}
	return column.Field(a.Name, common), ok && otherOK && common.Precision <= 38
}

// digitsOf returns how many digits an integer or a decimal has before its point, and after it.
func digitsOf(field arrow.Field) (whole, scale int32, ok bool) {
	if t, isDecimal := field.Type.(*arrow.Decimal128Type); isDecimal {
		return t.Precision - t.Scale, t.Scale, true
	}
	_, isDuration := column.DurationUnit(field)
	whole, ok = map[arrow.Type]int32{arrow.INT8: 3, arrow.INT16: 5, arrow.INT32: 10, arrow.INT64: 19}[field.Type.ID()]
	return whole, 0, ok && !isDuration
}
