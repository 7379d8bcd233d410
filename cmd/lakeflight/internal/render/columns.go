package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// column is one column of table or csv output: a field of the batch, or a field of its spread struct.
type column struct {
	arrow.Field
	field, child int // child is -1 unless the field is spread
}

func columnsOf(schema *arrow.Schema, spread string) []column {
	var columns []column
	for i, field := range schema.Fields() {
		parent, isStruct := field.Type.(*arrow.StructType)
		if spread == "" || field.Name != spread || !isStruct {
			columns = append(columns, column{field, i, -1})
			continue
		}
		for j, child := range parent.Fields() {
			if child.Name != spread && schema.HasField(child.Name) { // a table may have its own "key" or "file"
				child.Name = spread + "." + child.Name
			}
			columns = append(columns, column{child, i, j})
		}
	}
	return columns
}

// cells is a column of one batch.
type cells struct {
	outer, values arrow.Array
	hasNulls      bool
	text          func(dst []byte, row int) []byte
}

func (c *cells) isNull(row int) bool {
	return c.hasNulls && (c.outer.IsNull(row) || isNull(c.values, row))
}

func cellsOf(batch arrow.RecordBatch, columns []column) []cells {
	all := make([]cells, len(columns))
	for i, c := range columns {
		outer := batch.Column(c.field)
		values := outer
		if c.child >= 0 {
			values = outer.(*array.Struct).Field(c.child)
		}
		all[i] = cells{outer, values, outer.NullN() > 0 || values.NullN() > 0, textOf(values, c.Field)}
	}
	return all
}

// isNull also knows the null type, whose arrays have no validity bitmap.
func isNull(values arrow.Array, i int) bool {
	return values.IsNull(i) || values.DataType().ID() == arrow.NULL
}
