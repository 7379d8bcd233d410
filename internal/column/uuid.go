package column

import (
	"encoding/hex"

	"github.com/google/uuid"
)

// UUIDBytes is the size of a value of a column with MarkUUID.
const UUIDBytes = 16

// ParseUUID reads 32 hexadecimal digits in either letter case, with the four usual dashes or with none.
func ParseUUID(text []byte) (value [UUIDBytes]byte, ok bool) {
	value, err := uuid.ParseBytes(text)
	return value, err == nil && len(text) <= 2*UUIDBytes+4 // the library also takes braces and "urn:uuid:"
}

// AppendUUID formats a UUID in lower case with dashes. Bytes of another length come out as plain hexadecimal digits.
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
