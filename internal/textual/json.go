package textual

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// Drain takes the text that has been appended whenever it has reached some size. That is tested between values and
// between the pieces of a long one, so the JSON of a huge row is never held whole.
type Drain struct {
	From int
	Take func(text []byte)
}

func (d *Drain) offer(text []byte) []byte {
	if d == nil || len(text) < d.From {
		return text
	}
	d.Take(text)
	return text[:0]
}

// pieceBytes is how much of a long value is written between calls of a Drain.
const pieceBytes = 8 << 10

// AppendJSON appends a value, which may be null. The drain may be nil.
func (f *Format) AppendJSON(dst []byte, v *column.Vector, row int, drain *Drain) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch f.id {
	case arrow.STRING:
		return appendLong(dst, v.Bytes(row), appendEscaped, drain)
	case arrow.BOOL, arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.DECIMAL128:
		return f.scalar(dst, v, row)
	case arrow.FLOAT32, arrow.FLOAT64:
		number := f.scalar(dst, v, row)
		if last := number[len(number)-1]; last >= '0' && last <= '9' {
			return number
		} // JSON lacks NaN and the infinities, which become strings
	case arrow.STRUCT:
		return f.AppendObject(dst, v.Children, row, drain)
	case arrow.LIST:
		return append(f.appendElements(append(dst, '['), v, row, drain), ']')
	case arrow.MAP:
		return append(f.appendElements(append(dst, '{'), v, row, drain), '}')
	case arrow.BINARY:
		if value := v.Bytes(row); len(value) > pieceBytes {
			return appendLong(dst, value, hex.AppendEncode, drain)
		}
	}
	return append(f.scalar(append(dst, '"'), v, row), '"')
}

// AppendObject is AppendJSON for a struct that is given as its fields, such as a row of a batch.
func (f *Format) AppendObject(dst []byte, fields []*column.Vector, row int, drain *Drain) []byte {
	dst = append(dst, '{')
	for i, child := range f.children {
		dst = child.AppendJSON(append(drain.offer(dst), child.label...), fields[i], row, drain)
	}
	return append(dst, '}')
}

func (f *Format) appendElements(dst []byte, v *column.Vector, row int, drain *Drain) []byte {
	elements, start := v.Children[0], int(v.Offsets[row])
	for i := start; i < int(v.Offsets[row+1]); i++ {
		if i > start {
			dst = append(drain.offer(dst), ',')
		}
		if f.id == arrow.LIST {
			dst = f.children[0].AppendJSON(dst, elements, i, drain)
			continue
		}
		dst = append(f.children[0].appendName(dst, elements.Children[0], i, drain), ':')
		dst = f.children[1].AppendJSON(dst, elements.Children[1], i, drain)
	}
	return dst
}

// appendName appends a map's key, which in JSON is a string whatever its type.
func (f *Format) appendName(dst []byte, keys *column.Vector, row int, drain *Drain) []byte {
	if (f.id == arrow.STRING || f.id == arrow.BINARY) && !keys.IsNull(row) {
		return f.AppendJSON(dst, keys, row, drain)
	}
	start := len(dst)
	dst = f.AppendText(dst, keys, row)
	return appendLong(dst[:start], slices.Clone(dst[start:]), appendEscaped, drain)
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	return append(appendEscaped(append(dst, '"'), []byte(text)), '"')
}

// appendLong appends a JSON string in pieces, none of which ends within a character.
func appendLong(dst, value []byte, encode func(dst, piece []byte) []byte, drain *Drain) []byte {
	dst = append(dst, '"')
	for len(value) > pieceBytes+utf8.UTFMax {
		end := pieceBytes
		for end < pieceBytes+utf8.UTFMax-1 && !utf8.RuneStart(value[end]) {
			end++
		}
		dst, value = drain.offer(encode(dst, value[:end])), value[end:]
	}
	return append(encode(dst, value), '"')
}

// appendEscaped escapes only what JSON requires. JSON cannot hold invalid UTF-8, which becomes U+FFFD.
func appendEscaped(dst, s []byte) []byte {
	const hexDigits = "0123456789abcdef"
	if isPlain(s) {
		return append(dst, s...)
	}
	start := 0
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRune(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		} else if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, s[start:i]...)
		start = i + 1
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			dst = append(dst, `\ufffd`...)
		}
	}
	return append(dst, s[start:]...)
}

// isPlain reports whether s is at least a word of ASCII that needs no escape. It tests eight bytes at a time.
func isPlain(s []byte) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	if len(s) < 8 {
		return false
	}
	// A byte that is below a value borrows when that is subtracted, which sets its high bit.
	special := func(word uint64) uint64 {
		return word | (word - ' '*ones) | ((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)
	}
	found := special(binary.LittleEndian.Uint64(s[len(s)-8:]))
	for ; len(s) > 8; s = s[8:] {
		found |= special(binary.LittleEndian.Uint64(s))
	}
	return found&highBits == 0
}
