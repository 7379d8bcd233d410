package plan

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// RecordKeys ties the keys of a lookup to record keys, the texts by which changes find their rows.
type RecordKeys struct {
	// AppendText appends the record key that stands for the key with some number.
	AppendText func(dst []byte, key uint32) []byte
	// Matches reports whether the hits in a part are exactly its records with those record keys.
	Matches func(part int) bool
}

// MayBeRecordKey reports whether the record key is meant to be the value of these columns, as text.
// Only RecordKeysMatch shows that it is.
func (s *Snapshot) MayBeRecordKey(on []string) bool {
	if s.RecordKey == "" || len(on) != 1 || on[0] != s.RecordKey && !slices.Equal(on, s.Key) {
		return false
	}
	field, ok := s.Field(on[0])
	return ok && (field.Type.ID() == arrow.STRING || arrow.IsSignedInteger(field.Type.ID()))
}

// AppendRecordKey appends a string, or an integer in decimal. Different values give different texts.
func AppendRecordKey(dst []byte, values *column.Vector, row int) []byte {
	if values.Type.ID() == arrow.STRING {
		return append(dst, values.Bytes(row)...)
	}
	return strconv.AppendInt(dst, values.Int(row), 10)
}

// RecordKeysMatch reports whether each record key is the text of its row's value.
func RecordKeysMatch(values, recordKeys *column.Vector) bool {
	if values.HasNulls() || recordKeys.HasNulls() {
		return false
	}
	var text []byte
	for row := range values.Len {
		if text = AppendRecordKey(text[:0], values, row); !bytes.Equal(text, recordKeys.Bytes(row)) {
			return false
		}
	}
	return true
}
