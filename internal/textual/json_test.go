package textual

import (
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
)

// The tests of the command line's output formats have the spelling of each type.

func readString(t *testing.T, text []byte) (value string) {
	t.Helper()
	expect.NoError(t, json.Unmarshal(text, &value))
	return value
}

func TestEachByteAtEachPlaceOfAStringReadsBack(t *testing.T) {
	for b := range 256 {
		for at := range 19 {
			value := []byte(strings.Repeat("a", 19))
			value[at] = byte(b)
			text := AppendString(nil, string(value))
			expect.Equal(t, "whether it is valid UTF-8", string(text), strings.ToValidUTF8(string(text), "?"))
			expect.Equal(t, "the string", readString(t, text), string([]rune(string(value))))
		}
	}
}

func TestAHugeRowIsDrainedInPieces(t *testing.T) {
	text, number := column.Field("s", arrow.BinaryTypes.String), column.Field("n", arrow.PrimitiveTypes.Int64)
	fields := []arrow.Field{text, column.Field("b", arrow.BinaryTypes.Binary), column.Field("l", column.ListOf(number))}
	for shift := range 7 { // so that a piece would end at each byte of a character
		long := strings.Repeat("a", shift) + strings.Repeat("😀世", 20_000) + strings.Repeat("\x80", 20_000)
		row := column.New(arrow.StructOf(fields...)).Children
		row[0].AppendBytes([]byte(long))
		row[1].AppendBytes([]byte(long))
		row[2].Children[0].AppendZeros(100_000)
		row[2].EndValue(100_000)

		var whole []byte
		rest := OfRow(fields).AppendObject(nil, row, 0, &Drain{From: 1000, Take: func(text []byte) {
			if whole = append(whole, text...); len(text) > 7*pieceBytes {
				t.Errorf("%d bytes were held", len(text))
			}
		}})
		var got struct {
			S, B string
			L    []int
		}
		expect.NoError(t, json.Unmarshal(append(whole, rest...), &got))
		if got.S != string([]rune(long)) || got.B != hex.EncodeToString([]byte(long)) || len(got.L) != 100_000 || len(rest) > 2000 {
			t.Errorf("after %d letters, the row does not read back, or %d bytes of it were held", shift, len(rest))
		}
	}
}
