package column

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/memory"
)

// Keys returns a binary vector with one byte string for each row of the given scalar columns, such
// that two rows are equal in SQL just when their strings are. A row with a null in it is null.
// Index segments store these strings: docs/index-format.md describes them, and they cannot change.
func Keys(columns []*Vector) *Vector {
	n := columns[0].Len
	keys := New(arrow.BinaryTypes.Binary)
	const overhead = binary.MaxVarintLen32 + 1
	data := keys.Grow(Size(columns) + n*len(columns)*overhead)[:0]
	keys.Offsets = memory.Resize(keys.Offsets, n+1)
	ends := keys.Offsets[1:]
	if only := columns[0]; len(columns) == 1 && only.Width == 0 {
		for i := range ends {
			data = appendText(data, only.Data[only.Offsets[i]:only.Offsets[i+1]])
			ends[i] = int32(len(data))
		}
	} else {
		floats := make([]bool, len(columns))
		for c, v := range columns {
			floats[c] = arrow.IsFloating(v.Type.ID())
		}
		for i := range ends {
			for c, v := range columns {
				switch value := v.Bytes(i); {
				case floats[c]:
					data = appendFloat(data, value)
				case v.Width > 0:
					data = append(data, value...)
				default:
					data = appendSizedText(data, value)
				}
			}
			ends[i] = int32(len(data))
		}
	}
	keys.Data, keys.Len = data, n
	for _, v := range columns {
		if !v.HasNulls() {
			continue
		}
		if keys.Valid == nil {
			memory.Fill(keys.LastValid(n), 1)
		}
		for i, valid := range v.Valid {
			keys.Valid[i] &= valid
		}
	}
	return keys
}

// appendFloat gives all NaNs one form, and both zeros.
func appendFloat(dst, value []byte) []byte {
	var f float64
	if len(value) == 4 {
		f = float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	} else {
		f = math.Float64frombits(binary.LittleEndian.Uint64(value))
	}
	switch {
	case math.IsNaN(f):
		return append(dst, "\xff\xff\xff\xff\xff\xff\xff\xff"[:len(value)]...)
	case f == 0:
		return append(dst, "\x00\x00\x00\x00\x00\x00\x00\x00"[:len(value)]...)
	}
	return append(dst, value...)
}

// appendText packs a lower-case UUID, the commonest key, into its 16 bytes. Other text that long
// gains a byte to stay apart from those. dst has room for the text and that byte.
func appendText(dst, text []byte) []byte {
	if len(text) == 36 {
		at := len(dst)
		if packUUID((*[16]byte)(dst[at:at+16]), (*[36]byte)(text)) {
			return dst[:at+16]
		}
	}
	dst = append(dst, text...)
	if len(text) >= 16 {
		dst = append(dst, 0)
	}
	return dst
}

// appendSizedText is appendText after the length of what that appends. The text's own length would
// not say whether a UUID was packed, and so where the next column starts.
func appendSizedText(dst, text []byte) []byte {
	at, size := len(dst), len(text)
	if size >= 16 {
		size++
	}
	dst = appendText(binary.AppendUvarint(dst, uint64(size)), text)
	if len(dst)-at < size {
		dst[at] = 16
	}
	return dst
}

func packUUID(dst *[16]byte, text *[36]byte) bool {
	if text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	le := binary.LittleEndian
	a, badA := unhex(le.Uint64(text[0:]))
	b, badB := unhex(uint64(le.Uint32(text[9:])) | uint64(le.Uint32(text[14:]))<<32)
	c, badC := unhex(uint64(le.Uint32(text[19:])) | uint64(le.Uint32(text[24:]))<<32)
	d, badD := unhex(le.Uint64(text[28:]))
	le.PutUint64(dst[0:], a|b<<32)
	le.PutUint64(dst[8:], c|d<<32)
	return badA|badB|badC|badD == 0
}

// unhex decodes eight lower-case hex digits at once. bad is 0 if they all are such digits.
func unhex(digits uint64) (packed, bad uint64) {
	const ones = 0x0101010101010101
	nibbles := (digits&(15*ones) + digits>>6&ones*9) & (15 * ones)
	// Spelling the nibbles again gives the input back only if it was valid.
	bad = (nibbles + '0'*ones + (nibbles+6*ones)>>4&ones*('a'-'0'-10)) ^ digits
	pairs := (nibbles<<4 | nibbles>>8) & 0x00ff00ff00ff00ff
	pairs = (pairs | pairs>>8) & 0x0000ffff0000ffff
	return (pairs | pairs>>16) & 0xffffffff, bad
}

// AppendOrder appends bytes that sort as the scalar in row i does in Java, where -0 is below 0 and
// NaN is greatest. Several in a row sort as a tuple.
func (v *Vector) AppendOrder(dst []byte, i int) []byte {
	const sign = 1 << 63
	be := binary.BigEndian
	switch id := v.Type.ID(); {
	case v.Width == 0:
		for _, b := range v.Bytes(i) {
			if dst = append(dst, b); b == 0 {
				dst = append(dst, 0xff)
			}
		}
		return append(dst, 0, 0)
	case id == arrow.FLOAT32:
		return be.AppendUint64(dst, FloatOrder(float64(Values[float32](v)[i])))
	case id == arrow.FLOAT64:
		return be.AppendUint64(dst, FloatOrder(Values[float64](v)[i]))
	case id == arrow.DECIMAL128:
		words := Values[[2]uint64](v)[i]
		return be.AppendUint64(be.AppendUint64(dst, words[1]^sign), words[0])
	}
	return be.AppendUint64(dst, uint64(v.Int(i))^sign)
}

// FloatOrder returns a word that sorts as the float does in Java, where -0 is below 0 and NaN is greatest.
func FloatOrder(f float64) uint64 {
	if math.IsNaN(f) {
		return math.MaxUint64
	}
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}
