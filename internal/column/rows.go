package column

import (
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// FromRows returns the columns of a small table that the program makes itself, such as a list of indexes.
// Each row has a Go value of its field's type for each field, or nil for a null.
func FromRows(schema *arrow.Schema, rows [][]any) []*Vector {
	vectors := make([]*Vector, schema.NumFields())
	for i, field := range schema.Fields() {
		vectors[i] = New(field.Type)
		for _, row := range rows {
			appendValue(vectors[i], row[i])
		}
	}
	return vectors
}

func appendValue(v *Vector, value any) {
	switch value := value.(type) {
	case string:
		v.AppendBytes([]byte(strings.ToValidUTF8(value, "\ufffd")))
	case []byte:
		v.AppendBytes(value)
	case int:
		v.AppendInt(int64(value))
	case int64:
		v.AppendInt(value)
	case float64:
		v.AppendInt(int64(math.Float64bits(value)))
	case bool:
		v.AppendInt(int64(Flag(value)))
	case []string:
		for _, element := range value {
			appendValue(v.Children[0], element)
		}
		v.EndValue(v.Children[0].Len)
	case nil:
		v.AppendNulls(1)
	default:
		panic("column: a row has a value of an unknown type")
	}
}

// OrNull returns a value for FromRows, which is null in place of a zero value.
func OrNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
