package rows

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Text and Long are the types of most columns in tests.
var (
	Text = arrow.BinaryTypes.String
	Long = arrow.PrimitiveTypes.Int64
)

// Field returns a nullable field.
func Field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// Schema returns a schema without metadata.
func Schema(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

// Names returns the names of a schema's columns.
func Names(schema *arrow.Schema) (names []string) {
	for _, field := range schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

// Shape spells names and types, without nullability or the names inside lists and maps.
func Shape(fields ...arrow.Field) string {
	var parts []string
	for _, field := range fields {
		parts = append(parts, field.Name+":"+typeShape(field.Type))
	}
	return strings.Join(parts, " ")
}

func typeShape(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.MapType:
		return "map<" + typeShape(t.KeyType()) + " " + typeShape(t.ItemType()) + ">"
	case *arrow.ListType:
		return "list<" + typeShape(t.Elem()) + ">"
	case *arrow.StructType:
		return "struct<" + Shape(t.Fields()...) + ">"
	}
	return t.String()
}

// FromBatch copies a batch's rows.
func FromBatch(batch arrow.RecordBatch) []Row {
	all := make([]Row, batch.NumRows())
	for i := range all {
		all[i] = make(Row, batch.NumCols())
		for c, values := range batch.Columns() {
			all[i][batch.ColumnName(c)] = valueAt(values, i)
		}
	}
	return all
}

func valueAt(values arrow.Array, i int) any {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return nil
	}
	switch a := values.(type) {
	case *array.String:
		return strings.Clone(a.Value(i))
	case *array.Int64:
		return a.Value(i)
	case *array.Binary:
		return string(a.Value(i))
	case *array.Decimal128:
		return a.Value(i).ToString(a.DataType().(*arrow.Decimal128Type).Scale)
	case *array.Struct:
		row := Row{}
		for c, field := range a.DataType().(*arrow.StructType).Fields() {
			row[field.Name] = valueAt(a.Field(c), i)
		}
		return row
	case *array.Map:
		pairs := []any{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			pairs = append(pairs, []any{valueAt(a.Keys(), int(at)), valueAt(a.Items(), int(at))})
		}
		slices.SortFunc(pairs, func(a, b any) int { return cmp.Compare(Format(a), Format(b)) })
		return pairs
	case *array.List:
		items := []any{}
		for at, end := a.ValueOffsets(i); at < end; at++ {
			items = append(items, valueAt(a.ListValues(), int(at)))
		}
		return items
	case *array.Boolean:
		return a.Value(i)
	}
	value := reflect.ValueOf(values).MethodByName("Value").Call([]reflect.Value{reflect.ValueOf(i)})[0]
	if value.CanFloat() {
		return value.Float()
	}
	return value.Int()
}

// ToBatch builds a batch. It panics on a value that does not suit its column.
func ToBatch(schema *arrow.Schema, all []Row) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer b.Release()
	for c, field := range schema.Fields() {
		for _, row := range all {
			build(b.Field(c), row[field.Name])
		}
	}
	return b.NewRecordBatch()
}

func build(builder array.Builder, value any) {
	if value == nil {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.StringBuilder:
		b.Append(value.(string))
	case *array.BinaryBuilder:
		b.AppendString(value.(string))
	case *array.Int64Builder:
		b.Append(value.(int64))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(value.(int64)))
	case *array.Date32Builder:
		b.Append(arrow.Date32(value.(int64)))
	case *array.ListBuilder:
		b.Append(true)
		for _, item := range value.([]any) {
			build(b.ValueBuilder(), item)
		}
	case *array.StructBuilder:
		b.Append(true)
		for c, field := range b.Type().(*arrow.StructType).Fields() {
			build(b.FieldBuilder(c), value.(Row)[field.Name])
		}
	default:
		if err := b.AppendValueFromString(fmt.Sprint(value)); err != nil {
			panic(err)
		}
	}
}
