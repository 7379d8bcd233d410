package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	columns "github.com/lakeflight/lakeflight/internal/column"
)

// uuidWriter hands UUIDs, which travel as bytes, to a writer as text.
type uuidWriter struct {
	Writer
	to *arrow.Schema
}

// withTextUUIDs returns a schema in which UUIDs at any depth are strings, or nil if it has none.
func withTextUUIDs(schema *arrow.Schema) *arrow.Schema {
	fields, found := schema.Fields(), false
	for i := range fields {
		fields[i] = columns.Rewrite(fields[i], func(f arrow.Field) arrow.Field {
			if f.Type.ID() == arrow.BINARY && columns.Marked(f, columns.MarkUUID) {
				f.Type, found = arrow.BinaryTypes.String, true
			}
			return f
		})
	}
	if !found {
		return nil
	}
	return arrow.NewSchema(fields, nil)
}

func (w uuidWriter) Write(batch arrow.RecordBatch) error {
	arrays := make([]arrow.Array, batch.NumCols())
	for i, values := range batch.Columns() {
		arrays[i] = array.MakeFromData(spellUUIDs(values.Data(), w.to.Field(i).Type))
		defer arrays[i].Release()
	}
	spelled := array.NewRecordBatch(w.to, arrays, batch.NumRows())
	defer spelled.Release()
	return w.Writer.Write(spelled)
}

func (w uuidWriter) Discard() { Discard(w.Writer) }

// spellUUIDs returns values in a type that differs from theirs only in having strings for some bytes.
func spellUUIDs(values arrow.ArrayData, to arrow.DataType) arrow.ArrayData {
	if nested, ok := to.(arrow.NestedType); ok {
		children := make([]arrow.ArrayData, nested.NumFields())
		for i, field := range nested.Fields() {
			children[i] = spellUUIDs(values.Children()[i], field.Type)
		}
		return array.NewData(to, values.Len(), values.Buffers(), children, values.NullN(), values.Offset())
	} else if values.DataType().ID() == to.ID() {
		return values
	}
	uuids, texts := array.NewBinaryData(values), array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
	var text []byte
	for i := range uuids.Len() {
		if uuids.IsNull(i) {
			texts.AppendNull()
		} else {
			text = columns.AppendUUID(text[:0], uuids.Value(i))
			texts.Append(text)
		}
	}
	return texts.NewArray().Data()
}
