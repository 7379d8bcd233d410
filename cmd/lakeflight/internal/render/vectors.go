package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	columns "github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/textual"
)

// textOf formats non-null values exactly, without quotes. Nested values are JSON.
func textOf(values arrow.Array, field arrow.Field) func(dst []byte, row int) []byte {
	v := vectorOf(values, &field)
	format := textual.Of(field)
	return func(dst []byte, row int) []byte { return format.AppendText(dst, v, row) }
}

// vectorOf copies an array into the form that package textual writes. Values of a type that no answer has become
// text, and field then says so.
func vectorOf(values arrow.Array, field *arrow.Field) *columns.Vector {
	v := &columns.Vector{Len: values.Len()}
	switch a := values.(type) {
	case *array.String, *array.Binary, *array.Boolean, *array.Int8, *array.Int16, *array.Int32, *array.Int64,
		*array.Float32, *array.Float64, *array.Decimal128, *array.Date32, *array.Time64, *array.Timestamp:
		return columns.FromArray(values)
	case *array.Struct:
		fields, children := vectorsOf(field.Type.(*arrow.StructType).Fields(), a.Field)
		field.Type, v.Children = arrow.StructOf(fields...), children
	case *array.Map:
		entry := field.Type.(*arrow.MapType).ElemField()
		v.Offsets, v.Children = offsetsOf(a.List), []*columns.Vector{vectorOf(a.ListValues(), &entry)}
		pair := entry.Type.(*arrow.StructType)
		field.Type = columns.MapOf(pair.Field(0), pair.Field(1))
	case *array.List:
		element := field.Type.(*arrow.ListType).ElemField()
		v.Offsets, v.Children = offsetsOf(a), []*columns.Vector{vectorOf(a.ListValues(), &element)}
		field.Type = columns.ListOf(element)
	default:
		field.Type = arrow.BinaryTypes.String
		v = columns.New(field.Type)
		for row := range values.Len() {
			v.AppendBytes([]byte(values.ValueStr(row)))
		}
	}
	if v.Type = field.Type; values.NullN() > 0 {
		for row, valid := 0, v.LastValid(v.Len); row < len(valid); row++ {
			valid[row] = columns.Flag(!isNull(values, row))
		}
	}
	return v
}

func vectorsOf(fields []arrow.Field, values func(int) arrow.Array) ([]arrow.Field, []*columns.Vector) {
	vectors := make([]*columns.Vector, len(fields))
	for i := range fields {
		vectors[i] = vectorOf(values(i), &fields[i])
	}
	return fields, vectors
}

func offsetsOf(lists *array.List) []int32 {
	offsets := make([]int32, lists.Len()+1)
	for row := range lists.Len() {
		start, end := lists.ValueOffsets(row)
		offsets[row], offsets[row+1] = int32(start), int32(end)
	}
	return offsets
}
