package coerce

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// isUUID reports whether a type is Arrow's own for UUIDs, which pyarrow gives to Python's.
func isUUID(t arrow.DataType) bool {
	extension, ok := t.(arrow.ExtensionType)
	return ok && extension.ExtensionName() == "arrow.uuid"
}

// parseUUIDs turns text into the bytes of UUIDs.
func parseUUIDs(keys arrow.Array) (arrow.Array, error) {
	texts, err := toBytes(keys, arrow.BinaryTypes.Binary)
	if err != nil {
		return nil, err
	}
	valid, text := validityOf(texts), texts.(*array.Binary).Value
	offsets, contents := make([]int32, texts.Len()+1), []byte(nil)
	for i := range texts.Len() {
		if valid.has(i) {
			value, ok := column.ParseUUID(text(i))
			if !ok {
				return nil, fault.New(fault.Invalid, "key %d: %.80q is not a valid UUID", i, text(i))
			}
			contents = append(contents, value[:]...)
		}
		offsets[i+1] = int32(len(contents))
	}
	return valid.finish(arrow.BinaryTypes.Binary, arrow.GetBytes(offsets), contents), nil
}

// formatUUIDs turns the bytes of UUIDs into text in lower case.
func formatUUIDs(keys arrow.Array) arrow.Array {
	valid, value := validityOf(keys), bytesReader(keys)
	offsets, contents := make([]int32, keys.Len()+1), []byte(nil)
	for i := range keys.Len() {
		contents = column.AppendUUID(contents, value(i))
		offsets[i+1] = int32(len(contents))
	}
	return valid.finish(arrow.BinaryTypes.String, arrow.GetBytes(offsets), contents)
}
