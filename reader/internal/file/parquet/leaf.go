package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// leaf is a stored column, and the way from its physical values to Arrow's.
type leaf struct {
	index          int
	maxDef, maxRep byte
	slotDef        byte
	physical       format.Type
	width          int // of a physical value; 0 for byte arrays
	typ            arrow.DataType
	// convert appends physical values to a vector of typ. It is nil where the layouts are the same.
	convert func(dst, src *column.Vector) error
	// signedOrder says that the statistics of old writers, which compared signed values, hold.
	signedOrder bool
}

func newLeaf(e *format.SchemaElement, at levels, index int) (*leaf, error) {
	if !e.Type.Valid {
		return nil, fault.New(fault.Unsupported, "column %q is a group without fields", e.Name)
	}
	l := &leaf{index: index, maxDef: at.validDef, maxRep: at.slotRep, slotDef: at.slotDef, physical: e.Type.V, signedOrder: true}
	switch l.physical {
	case format.Boolean:
		l.width, l.typ = 1, arrow.FixedWidthTypes.Boolean
	case format.Int32:
		l.width, l.typ = 4, arrow.PrimitiveTypes.Int32
	case format.Int64:
		l.width, l.typ = 8, arrow.PrimitiveTypes.Int64
	case format.Float:
		l.width, l.typ = 4, arrow.PrimitiveTypes.Float32
	case format.Double:
		l.width, l.typ = 8, arrow.PrimitiveTypes.Float64
	case format.Int96:
		l.width, l.typ, l.convert = 12, column.Timestamp(arrow.Microsecond, true), fromInt96
	case format.ByteArray:
		l.typ, l.signedOrder = arrow.BinaryTypes.Binary, false
	case format.FixedLenByteArray:
		l.width, l.typ, l.convert, l.signedOrder = int(e.TypeLength.V), arrow.BinaryTypes.Binary, fromFixedBytes, false
		if l.width <= 0 {
			return nil, errSchema
		}
	default:
		return nil, fault.New(fault.Unsupported, "column %q has the unknown type %d", e.Name, l.physical)
	}
	if logical := logicalType(e); !l.annotate(logical) {
		return nil, fault.New(fault.Unsupported, "column %q has type %s on %s, which is not supported", e.Name, logical, l.physical)
	}
	return l, nil
}

// annotate applies a logical type, and reports whether it suits the physical one.
func (l *leaf) annotate(logical format.LogicalTypeValue) bool {
	isInt32, isInt64 := l.physical == format.Int32, l.physical == format.Int64
	isBytes := l.typ.ID() == arrow.BINARY
	switch t := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		l.typ = arrow.BinaryTypes.String
		return isBytes
	case *format.DateType:
		l.typ = arrow.FixedWidthTypes.Date32
		return isInt32
	case *format.Float16Type:
		l.typ, l.convert = arrow.PrimitiveTypes.Float32, fromFloat16
		return l.width == 2
	case *format.DecimalType:
		l.typ, l.convert = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}, fromDecimalInts
		if isBytes {
			l.convert = fromDecimalBytes
		}
		return (isBytes || isInt32 || isInt64) && t.Precision >= 1 && t.Precision <= 38 && t.Scale >= 0 && t.Scale <= t.Precision
	case *format.TimestampType:
		unit, ok := unitOf(t.Unit)
		l.typ = column.Timestamp(unit, t.IsAdjustedToUTC)
		return ok && isInt64
	case *format.TimeType:
		unit, ok := unitOf(t.Unit)
		l.typ = &arrow.Time64Type{Unit: max(unit, arrow.Microsecond)}
		if unit == arrow.Millisecond {
			l.convert = fromTimeMillis
			return isInt32
		}
		return ok && isInt64
	case *format.IntType:
		l.annotateInt(t)
		return isInt64 && t.BitWidth == 64 || isInt32 && t.BitWidth <= 32
	}
	return true
}

// annotateInt gives unsigned integers the next wider signed type, as Spark does.
func (l *leaf) annotateInt(t *format.IntType) {
	bits := int(t.BitWidth)
	if !t.IsSigned {
		bits, l.signedOrder = 2*bits, false
	}
	switch {
	case bits == 8:
		l.typ, l.convert = arrow.PrimitiveTypes.Int8, castInts[int8, int32]
	case bits == 16:
		l.typ, l.convert = arrow.PrimitiveTypes.Int16, castInts[int16, int32]
	case bits == 64 && !t.IsSigned:
		l.typ, l.convert = arrow.PrimitiveTypes.Int64, castInts[int64, uint32]
	case bits == 128:
		l.typ, l.convert = &arrow.Decimal128Type{Precision: 20}, fromUint64
	}
}

func unitOf(unit format.TimeUnit) (arrow.TimeUnit, bool) {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return arrow.Millisecond, true
	case *format.MicroSeconds:
		return arrow.Microsecond, true
	case *format.NanoSeconds:
		return arrow.Nanosecond, true
	}
	return 0, false
}

// decode appends n values to dst, converting them from the physical type.
func (l *leaf) decode(dst *column.Vector, encoding format.Encoding, data []byte, n int) error {
	if l.convert == nil {
		return l.decodePhysical(dst, encoding, data, n)
	}
	physical := column.New(arrow.BinaryTypes.Binary)
	if l.width > 0 {
		physical = &column.Vector{Width: l.width}
	}
	defer column.Free(physical)
	if err := l.decodePhysical(physical, encoding, data, n); err != nil {
		return fmt.Errorf("%s values: %w", encoding, err)
	}
	return l.convert(dst, physical)
}

func castInts[To int8 | int16 | int64, From int32 | uint32](dst, src *column.Vector) error {
	column.Cast(column.Extend[To](dst, src.Len), column.Values[From](src))
	return nil
}

func fromTimeMillis(dst, src *column.Vector) error {
	out := column.Extend[int64](dst, src.Len)
	for i, millis := range column.Values[int32](src) {
		out[i] = int64(millis) * 1000
	}
	return nil
}

func fromUint64(dst, src *column.Vector) error {
	out := column.Extend[[2]uint64](dst, src.Len)
	for i, value := range column.Values[uint64](src) {
		out[i] = [2]uint64{value, 0}
	}
	return nil
}

func fromDecimalInts(dst, src *column.Vector) error {
	out := column.Extend[[2]uint64](dst, src.Len)
	for i := range out {
		value := src.Int(i)
		out[i] = [2]uint64{uint64(value), uint64(value >> 63)}
	}
	return nil
}

func fromDecimalBytes(dst, src *column.Vector) error {
	out := column.Extend[[2]uint64](dst, src.Len)
	for i := range out {
		var ok bool
		if out[i], ok = column.DecimalFromBigEndian(src.Bytes(i)); !ok {
			return errors.New("a decimal has more than 128 bits")
		}
	}
	return nil
}

func fromFixedBytes(dst, src *column.Vector) error {
	start := len(dst.Data)
	copy(dst.Grow(len(src.Data)), src.Data)
	for i := range src.Len {
		dst.EndValue(start + (i+1)*src.Width)
	}
	return nil
}

// fromInt96 gives microseconds, since nanoseconds overflow in 2262. Like Spark's, its sums wrap.
func fromInt96(dst, src *column.Vector) error {
	const microsPerDay = int64(24 * time.Hour / time.Microsecond)
	out := column.Extend[int64](dst, src.Len)
	for i := range out {
		day, nanos := splitInt96(src.Bytes(i))
		out[i] = day*microsPerDay + nanos/1000
	}
	return nil
}

func nanosFromInt96(dst, src *column.Vector) error {
	const secondsPerDay = 24 * 60 * 60
	out := column.Extend[int64](dst, src.Len)
	for i := range out {
		day, nanos := splitInt96(src.Bytes(i))
		moment := time.Unix(day*secondsPerDay, nanos)
		if out[i] = moment.UnixNano(); !time.Unix(0, out[i]).Equal(moment) {
			return fault.New(fault.Unsupported, "the timestamp %s is out of range for nanoseconds", moment.UTC().Format(time.DateTime))
		}
	}
	return nil
}

// splitInt96 returns a timestamp's day since 1970, and its nanosecond of that day.
func splitInt96(value []byte) (day, nanos int64) {
	const julianEpoch = 2440588
	return int64(int32(binary.LittleEndian.Uint32(value[8:]))) - julianEpoch, int64(binary.LittleEndian.Uint64(value))
}

func fromFloat16(dst, src *column.Vector) error {
	out := column.Extend[float32](dst, src.Len)
	for i, half := range column.Values[uint16](src) {
		// With its bits in a float's places, a half is off by the difference of the two exponent biases.
		bits := uint32(half&0x7fff) << 13
		if half&0x7c00 == 0x7c00 {
			bits |= 0x7f800000
		} else {
			bits = math.Float32bits(math.Float32frombits(bits) * 0x1p112)
		}
		out[i] = math.Float32frombits(bits | uint32(half&0x8000)<<16)
	}
	return nil
}
