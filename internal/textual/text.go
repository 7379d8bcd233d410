// Package textual writes values as text and as JSON, the same for the command line and for HTTP. No digit is lost.
package textual

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
)

// Format writes the values of one field. It is safe for concurrent use.
type Format struct {
	id arrow.Type
	// scalar appends a value's text. It is nil for a nested type.
	scalar func(dst []byte, v *column.Vector, row int) []byte
	// children are a struct's fields, a list's element, or a map's key and value.
	children []*Format
	// label goes before the value of a struct's field: a comma unless it is the first, the name and a colon.
	label []byte
}

// Of returns the format of a field, whose type must be one that answers use.
func Of(field arrow.Field) *Format {
	f := &Format{id: field.Type.ID()}
	switch t := field.Type.(type) {
	case *arrow.StructType:
		return OfRow(t.Fields())
	case *arrow.MapType:
		f.children = []*Format{Of(t.KeyField()), Of(t.ItemField())}
	case *arrow.ListType:
		f.children = []*Format{Of(t.ElemField())}
	default:
		f.scalar = scalarOf(field)
	}
	return f
}

// OfRow returns the format of a struct of some fields.
func OfRow(fields []arrow.Field) *Format {
	f := &Format{id: arrow.STRUCT, children: make([]*Format, len(fields))}
	for i, field := range fields {
		child := Of(field)
		if i > 0 {
			child.label = []byte{','}
		}
		child.label = append(AppendString(child.label, field.Name), ':')
		f.children[i] = child
	}
	return f
}

// AppendText appends a value that is not null, without quotes. A nested value is JSON.
func (f *Format) AppendText(dst []byte, v *column.Vector, row int) []byte {
	if f.scalar == nil {
		return f.AppendJSON(dst, v, row, nil)
	}
	return f.scalar(dst, v, row)
}

func scalarOf(field arrow.Field) func(dst []byte, v *column.Vector, row int) []byte {
	switch t := field.Type.(type) {
	case *arrow.BinaryType:
		if column.Marked(field, column.MarkUUID) {
			return func(dst []byte, v *column.Vector, row int) []byte { return column.AppendUUID(dst, v.Bytes(row)) }
		}
		return func(dst []byte, v *column.Vector, row int) []byte { return hex.AppendEncode(dst, v.Bytes(row)) }
	case *arrow.BooleanType:
		return func(dst []byte, v *column.Vector, row int) []byte { return strconv.AppendBool(dst, v.Data[row] != 0) }
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		return func(dst []byte, v *column.Vector, row int) []byte { return strconv.AppendInt(dst, v.Int(row), 10) }
	case *arrow.Float32Type:
		return func(dst []byte, v *column.Vector, row int) []byte {
			return appendFloat(dst, float64(column.Values[float32](v)[row]), 32)
		}
	case *arrow.Float64Type:
		return func(dst []byte, v *column.Vector, row int) []byte {
			return appendFloat(dst, column.Values[float64](v)[row], 64)
		}
	case *arrow.Decimal128Type:
		return func(dst []byte, v *column.Vector, row int) []byte {
			return column.AppendPlainDecimal(dst, v.Decimal(row), int(t.Scale))
		}
	case *arrow.Date32Type:
		return func(dst []byte, v *column.Vector, row int) []byte {
			const secondsPerDay = 24 * 60 * 60
			return time.Unix(v.Int(row)*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
		}
	case *arrow.Time64Type:
		return func(dst []byte, v *column.Vector, row int) []byte {
			return arrow.Timestamp(v.Int(row)).ToTime(t.Unit).AppendFormat(dst, "15:04:05.999999999")
		}
	case *arrow.TimestampType:
		return func(dst []byte, v *column.Vector, row int) []byte {
			// The time package has a fast path for this layout alone.
			dst = arrow.Timestamp(v.Int(row)).ToTime(t.Unit).AppendFormat(dst, time.RFC3339Nano)
			if t.TimeZone == "" {
				dst = dst[:len(dst)-len("Z")]
			}
			return dst
		}
	}
	return func(dst []byte, v *column.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
}

// appendFloat writes the shortest digits that read back as f, and never what reads as an integer.
func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
