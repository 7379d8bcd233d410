package paimon

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/reader/internal/table"
)

// A BinaryRow has a header with a null bit for each field, then a slot of 8 bytes for each, then
// whatever does not fit in a slot.
const (
	slotSize = 8
	// kindBits come before the null bits.
	kindBits = 8
	// inlineMark is set in a slot's last byte, beside their count, if the slot holds the bytes themselves.
	inlineMark = 0x80
	// Up to these precisions, a decimal or a timestamp fits in its slot.
	compactDecimal, compactTimestamp = 18, 3
	wideDecimalSize                  = 16
)

var errRowBounds = errors.New("a value lies outside its row")

func rowHeaderSize(fields int) int { return (fields + kindBits + 63) / 64 * 8 }

// binaryRow is a row whose header and slots are known to be there.
type binaryRow struct {
	data   []byte
	fields int
}

// openRow reads a serialized row, which starts with its count of fields.
func openRow(serialized []byte, fields int) (binaryRow, error) {
	if len(serialized) < 4+rowHeaderSize(fields)+fields*slotSize || int(binary.BigEndian.Uint32(serialized)) != fields {
		return binaryRow{}, fmt.Errorf("%d bytes are not a row of %d fields", len(serialized), fields)
	}
	return binaryRow{serialized[4:], fields}, nil
}

// decodeRow returns all the values of a serialized row. They share its bytes.
func decodeRow(serialized []byte, fields []field) ([]value, error) {
	return decodePartition(serialized, fields, false)
}

func (r binaryRow) value(i int, t *dataType) (x value, err error) {
	if bit := i + kindBits; r.data[bit/8]>>(bit%8)&1 == 1 {
		return value{null: true}, nil
	}
	slot := r.data[rowHeaderSize(r.fields)+i*slotSize:][:slotSize]
	word := binary.LittleEndian.Uint64(slot)
	switch {
	case (t.isText() || t.isBytes()) && slot[7]&inlineMark != 0:
		if slot[7]&^inlineMark >= slotSize {
			return x, errRowBounds
		}
		x.bytes = slot[:slot[7]&^inlineMark]
	case t.isText() || t.isBytes():
		x.bytes, err = r.bytes(word>>32, word&math.MaxUint32)
	case t.root == typeDecimal && t.size > compactDecimal:
		if !r.pointsTo(word>>32, word&math.MaxUint32) {
			return value{decimal: decimal128.FromI64(int64(word))}, errInSlot
		}
		digits, err := r.bytes(word>>32, word&math.MaxUint32)
		words, fits := column.DecimalFromBigEndian(digits)
		if !fits {
			err = errors.New("a decimal has more than 128 bits")
		}
		return value{decimal: decimal128.New(int64(words[1]), words[0])}, err
	case t.root == typeDecimal:
		x.decimal = decimal128.FromI64(int64(word))
	case t.isTimestamp() && t.size > compactTimestamp:
		if !r.pointsTo(word>>32, 8) || uint32(word) >= nanosPerMilli {
			return value{number: int64(word)}, errInSlot
		}
		x.number, x.nanos = int64(binary.LittleEndian.Uint64(r.data[word>>32:])), int32(word)
	case t.root == typeFloat:
		x.float = float64(math.Float32frombits(uint32(word)))
	case t.root == typeDouble:
		x.float = math.Float64frombits(word)
	case t.root == typeBoolean:
		x.number = truth(slot[0] != 0)
	default:
		x.number = wrap(int64(word), t)
	}
	return x, err
}

func (r binaryRow) bytes(offset, length uint64) ([]byte, error) {
	if offset+length > uint64(len(r.data)) {
		return nil, errRowBounds
	}
	return r.data[offset : offset+length], nil
}

// bits returns the width of a type whose values are whole numbers.
func (t *dataType) bits() int {
	switch t.root {
	case typeBoolean, typeTinyInt:
		return 8
	case typeSmallInt:
		return 16
	case typeInt, typeDate, typeTime:
		return 32
	}
	return 64
}

// wrap keeps as many of an integer's low bits as a type has.
func wrap(n int64, t *dataType) int64 { return n << (64 - t.bits()) >> (64 - t.bits()) }

// encodeRow overwrites dst with a row, without its count of fields. No value is null.
func encodeRow(dst []byte, values []value, fields []field) []byte {
	header := rowHeaderSize(len(fields))
	dst = append(dst[:0], make([]byte, header+len(fields)*slotSize)...)
	for i, x := range values {
		var word uint64
		var tail []byte
		var reserved int
		switch t := fields[i].Type; {
		case (t.isText() || t.isBytes()) && len(x.bytes) < slotSize:
			slot := [slotSize]byte{7: inlineMark | byte(len(x.bytes))}
			copy(slot[:], x.bytes)
			word = binary.LittleEndian.Uint64(slot[:])
		case t.isText() || t.isBytes():
			tail, word, reserved = x.bytes, uint64(len(x.bytes)), (len(x.bytes)+7)&^7
		case t.root == typeDecimal && t.size > compactDecimal:
			tail = table.MinimalBytes(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(x.decimal.HighBits())), x.decimal.LowBits()))
			word, reserved = uint64(len(tail)), wideDecimalSize
		case t.root == typeDecimal:
			word = x.decimal.LowBits()
		case t.isTimestamp() && t.size > compactTimestamp:
			tail, word, reserved = binary.LittleEndian.AppendUint64(nil, uint64(x.number)), uint64(x.nanos), 8
		case t.root == typeFloat:
			word = uint64(math.Float32bits(float32(x.float)))
		case t.root == typeDouble:
			word = math.Float64bits(x.float)
		default:
			word = uint64(x.number) & (math.MaxUint64 >> (64 - t.bits()))
		}
		if reserved > 0 {
			word |= uint64(len(dst)) << 32
			dst = append(append(dst, tail...), make([]byte, reserved-len(tail))...)
		}
		binary.LittleEndian.PutUint64(dst[header+i*slotSize:], word)
	}
	return dst
}

func compareRows(a, b []value) int { return slices.CompareFunc(a, b, compareValues) }
