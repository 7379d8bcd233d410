package parquet

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/lakeflight/lakeflight/internal/column"
)

// DescribedFields is Fields, with the marks of the durations and UUIDs that only the Arrow schema in the
// footer shows. Parquet stores a duration as a bare integer.
func (f *File) DescribedFields(ctx context.Context) ([]arrow.Field, error) {
	place, ok := f.metadata["ARROW:schema"]
	if !ok || place.length == 0 {
		return f.fields, nil
	}
	text := make([]byte, place.length)
	if err := f.src.ReadAt(ctx, text, place.offset); err != nil {
		return nil, err
	}
	message, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return f.fields, nil //nolint:nilerr // the schema is only a hint, and the file can be read without it
	}
	return describe(f.fields, message), nil
}

// The places of fields in the flatbuffer tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader                           = 8
	schemaFields                            = 6
	fieldName, fieldTypeKind, fieldType     = 4, 8, 10
	fieldChildren, fieldKeyValues           = 14, 16
	keyValueKey, keyValueValue, durationsIn = 4, 6, 4
)

// durationKind is the number of Duration in the union of Arrow's types.
const durationKind = 18

// describe follows the stored fields through a schema message. Arrow's own decoder would refuse the types
// that it does not know, and allocate for any count that the message declares.
func describe(stored []arrow.Field, message []byte) (fields []arrow.Field) {
	defer func() {
		if recover() != nil { // an offset that leads outside the message
			fields = stored
		}
	}()
	const continuation = 0xffffffff // which precedes the length since Arrow 0.15
	if binary.LittleEndian.Uint32(message) == continuation {
		message = message[4:]
	}
	message = slices.Clip(message[4:])
	root := flatTable{flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}}
	return describeAll(stored, root.table(messageHeader), schemaFields, true)
}

// describeAll matches fields to those that a slot of parent lists. Lists and maps name their members in several ways.
func describeAll(stored []arrow.Field, parent flatTable, slot flatbuffers.VOffsetT, named bool) []arrow.Field {
	if parent.length(slot) != len(stored) {
		return stored
	}
	fields := slices.Clone(stored)
	for i, field := range stored {
		if described := parent.item(slot, i); !named || string(described.text(fieldName)) == field.Name {
			fields[i] = describeOne(field, described)
		}
	}
	return fields
}

func describeOne(field arrow.Field, described flatTable) arrow.Field {
	switch t := field.Type.(type) {
	case *arrow.StructType:
		field.Type = arrow.StructOf(describeAll(t.Fields(), described, fieldChildren, true)...)
	case *arrow.ListType:
		field.Type = column.ListOf(describeAll(t.Fields(), described, fieldChildren, false)[0])
	case *arrow.MapType:
		if described.length(fieldChildren) == 1 {
			entry := describeAll([]arrow.Field{t.KeyField(), t.ItemField()}, described.item(fieldChildren, 0), fieldChildren, false)
			field.Type = column.MapOf(entry[0], entry[1])
		}
	case *arrow.Int64Type:
		if described.GetByteSlot(fieldTypeKind, 0) == durationKind {
			unit := described.table(fieldType)
			if n := arrow.TimeUnit(unit.GetInt16Slot(durationsIn, int16(arrow.Millisecond))); slices.Contains(arrow.TimeUnitValues, n) {
				return column.AsDuration(field, n)
			}
		}
	case *arrow.BinaryType:
		const fewKeys = 16
		for i := range min(described.length(fieldKeyValues), fewKeys) {
			pair := described.item(fieldKeyValues, i)
			if key := string(pair.text(keyValueKey)); key == column.MarkUUID || key == "ARROW:extension:name" && string(pair.text(keyValueValue)) == "arrow.uuid" {
				return column.WithMark(field, column.MarkUUID)
			}
		}
	}
	return field
}

// flatTable panics where its bytes are malformed.
type flatTable struct{ flatbuffers.Table }

func (t flatTable) offset(slot flatbuffers.VOffsetT) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot))
}

func (t flatTable) table(slot flatbuffers.VOffsetT) (inner flatTable) {
	t.Union(&inner.Table, t.offset(slot))
	return inner
}

func (t flatTable) text(slot flatbuffers.VOffsetT) []byte {
	if t.offset(slot) == 0 {
		return nil
	}
	return t.ByteVector(t.Pos + t.offset(slot))
}

func (t flatTable) length(slot flatbuffers.VOffsetT) int {
	if t.offset(slot) == 0 {
		return 0
	}
	return t.VectorLen(t.offset(slot))
}

func (t flatTable) item(slot flatbuffers.VOffsetT, i int) flatTable {
	return flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Vector(t.offset(slot)) + flatbuffers.UOffsetT(4*i))}}
}
