package column

import "encoding/hex"

// UUIDBytes is the size of a value of a column with MarkUUID.
const UUIDBytes = 16

// ParseUUID reads 32 hexadecimal digits in either letter case, with the four usual dashes or with none.
func ParseUUID(text []byte) (value [UUIDBytes]byte, ok bool) {
	var digits [2 * UUIDBytes]byte
	switch {
	case len(text) == len(digits):
		copy(digits[:], text)
	case len(text) == len(digits)+4 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-':
		at := 0
		for _, group := range [][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			at += copy(digits[at:], group)
		}
	default:
		return value, false
	}
	_, err := hex.Decode(value[:], digits[:])
	return value, err == nil
}

// AppendUUID spells a UUID in lower case with dashes. Bytes of another length come out as plain hexadecimal digits.
func AppendUUID(dst, value []byte) []byte {
	if len(value) != UUIDBytes {
		return hex.AppendEncode(dst, value)
	}
	dst = hex.AppendEncode(dst, value[:4])
	for _, group := range [][]byte{value[4:6], value[6:8], value[8:10], value[10:]} {
		dst = hex.AppendEncode(append(dst, '-'), group)
	}
	return dst
}
