package coerce

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// assemble makes an array without checking it, as the IPC reader does.
func assemble(typ arrow.DataType, rows, nullCount int, contents ...[]byte) arrow.Array {
	buffers := make([]*memory.Buffer, len(contents))
	for i, b := range contents {
		if b != nil {
			buffers[i] = memory.NewBufferBytes(b)
		}
	}
	return array.MakeFromData(array.NewData(typ, rows, buffers, nil, nullCount, 0))
}

func int32s(values ...int32) []byte { return arrow.GetBytes(values) }

func TestValidateRefuses(t *testing.T) {
	letters := fromJSON(varying.String, `["a", "b"]`)
	crossed := assemble(varying.String, 2, 0, nil, int32s(0, 900, 2), []byte("ab"))
	for name, keys := range map[string]arrow.Array{
		"no values":         assemble(primitive.Int64, 3, 0, nil, nil),
		"no booleans":       assemble(fixed.Boolean, 3, 0, nil, nil),
		"short booleans":    assemble(fixed.Boolean, 9, 0, nil, []byte{1}),
		"short validity":    assemble(primitive.Int8, 9, 1, []byte{1}, make([]byte, 9)),
		"false null count":  assemble(primitive.Int8, 2, 0, []byte{1}, make([]byte, 2)),
		"short fixed size":  assemble(&arrow.FixedSizeBinaryType{ByteWidth: 4}, 2, 0, nil, make([]byte, 7)),
		"crossed offsets":   crossed,
		"negative offset":   assemble(varying.Binary, 1, 0, nil, int32s(-1, 1), []byte("a")),
		"view of no buffer": assemble(varying.StringView, 1, 0, nil, int32s(20, 0, 1, 0), make([]byte, 20)),
		"view past the end": assemble(varying.StringView, 1, 0, nil, int32s(20, 0, 0, 1), make([]byte, 20)),
		"negative view":     assemble(varying.BinaryView, 1, 0, nil, int32s(-1, 0, 0, 0)),
		"index too high":    dictionary(fromJSON(primitive.Uint16, `[0, 2]`), letters),
		"negative index":    dictionary(fromJSON(primitive.Int8, `[null, -1]`), letters),
		"damaged entries":   dictionary(fromJSON(primitive.Int8, `[0]`), crossed),
		"2^40 nulls":        array.NewNull(1 << 40),
		"a list":            fromJSON(arrow.ListOf(primitive.Int8), `[[1]]`),
	} {
		if err := Validate(keys); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: got %v, want an invalid argument", name, err)
		}
		if _, err := Keys(keys, columnOf(keys.DataType())); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: Keys gave %v, want an invalid argument", name, err)
		}
	}
}

func TestStringsNeedNotBeUTF8(t *testing.T) {
	if err := Validate(assemble(varying.String, 1, 0, nil, int32s(0, 1), []byte{0xff})); err != nil {
		t.Error(err)
	}
}
