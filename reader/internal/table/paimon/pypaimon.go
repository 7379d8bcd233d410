package paimon

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// pypaimon 1.3 puts every timestamp and decimal in its slot of a row, as milliseconds or as 64 bits. Java does that
// only for low precisions, and otherwise has the slot point to the value.
var (
	// errInSlot comes with the value that the slot holds, if it is no pointer.
	errInSlot    = fmt.Errorf("%w", errRowBounds)
	errKeyInSlot = fault.New(fault.Unsupported, "a primary key with a timestamp finer than milliseconds or a decimal of over 18 digits "+
		"is not supported as pypaimon 1.3 writes it")
)

// pointsTo reports whether some bytes lie in the row, after its slots.
func (r binaryRow) pointsTo(offset, length uint64) bool {
	return offset >= uint64(rowHeaderSize(r.fields)+r.fields*slotSize) && offset+length <= uint64(len(r.data))
}

// decodePartition decodes a serialized row. With foreign, it accepts the values that pypaimon 1.3 puts in their slots.
// One that has lost digits there names no folder, so it fails a read and gives no wrong row.
func decodePartition(serialized []byte, fields []field, foreign bool) ([]value, error) {
	row, err := openRow(serialized, len(fields))
	values := make([]value, len(fields))
	for i := 0; i < len(fields) && err == nil; i++ {
		if values[i], err = row.value(i, fields[i].Type); foreign && errors.Is(err, errInSlot) {
			err = nil
		}
	}
	return values, err
}

// pythonDecimal formats a decimal as Python's str does, which has an exponent below a millionth.
func pythonDecimal(x value, t *dataType) string {
	signed := x.decimal.BigInt().String()
	digits := strings.TrimPrefix(signed, "-")
	exponent := len(digits) - 1 - t.scale
	if exponent >= -6 {
		return valueText(x, t)
	}
	point := len(signed) - len(digits) + 1
	return fmt.Sprintf("%sE%d", strings.TrimSuffix(signed[:point]+"."+signed[point:], "."), exponent)
}

// pythonBytes formats bytes as Python's str does, which pypaimon names their folders by.
func pythonBytes(data []byte) string {
	quote := byte('\'')
	if bytes.IndexByte(data, '\'') >= 0 && bytes.IndexByte(data, '"') < 0 {
		quote = '"'
	}
	text := []byte{'b', quote}
	for _, c := range data {
		switch named := bytes.IndexByte([]byte("\t\n\r"), c); {
		case c == quote || c == '\\':
			text = append(text, '\\', c)
		case named >= 0:
			text = append(text, '\\', "tnr"[named])
		case c < ' ' || c > '~':
			text = fmt.Appendf(text, `\x%02x`, c)
		default:
			text = append(text, c)
		}
	}
	return string(append(text, quote))
}
