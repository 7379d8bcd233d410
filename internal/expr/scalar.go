package expr

import (
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
)

// class is the sort of value that a column or a literal has.
type class uint8

const (
	classNested class = iota // can only be tested for null
	classNull
	classBool
	classExact // integers and decimals
	classFloat
	classString
	classBinary
	classDate
	classTime
	classTimestamp
)

func (c class) String() string {
	return [...]string{
		"nested value", "null", "boolean", "number", "number", "string", "bytes", "date", "time", "timestamp",
	}[c]
}

// family is the same for classes that can be compared with each other.
func (c class) family() class {
	switch c {
	case classFloat:
		return classExact
	case classBinary:
		return classString
	case classDate:
		return classTimestamp
	}
	return c
}

// scalar describes a column's type. Unless it is a float, a string or nested, a stored integer n stands for
// n × step × 10^-scale, and lies between least and most. Dates and times count seconds: a date has a step of
// 86,400, and a timestamp in microseconds has a scale of 6.
type scalar struct {
	typ         arrow.DataType
	class       class
	step, scale int64
	least, most *big.Int
	wide        bool // a decimal whose counts pass int64
	zoned       bool
}

func scalarOf(typ arrow.DataType) scalar {
	s := scalar{typ: typ, step: 1}
	switch t := typ.(type) {
	case *arrow.BooleanType:
		s.class, s.least, s.most = classBool, big.NewInt(0), big.NewInt(1)
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		s.class = classExact
	case *arrow.Decimal128Type:
		s.class, s.scale, s.wide = classExact, int64(t.Scale), t.Precision > 18
		s.most = new(big.Int).Sub(powerOfTen(int64(min(t.Precision, 38))), big.NewInt(1))
		s.least = new(big.Int).Neg(s.most)
	case *arrow.Date32Type:
		s.class, s.step = classDate, secondsPerDay
	case *arrow.Time64Type:
		s.class, s.scale = classTime, 3*int64(t.Unit-arrow.Second)
	case *arrow.TimestampType:
		s.class, s.scale, s.zoned = classTimestamp, 3*int64(t.Unit-arrow.Second), t.TimeZone != ""
	case *arrow.Float32Type, *arrow.Float64Type:
		s.class = classFloat
		return s
	case *arrow.StringType:
		s.class = classString
		return s
	case *arrow.BinaryType:
		s.class = classBinary
		return s
	default:
		return s
	}
	if s.most == nil {
		most := int64(math.MaxInt64) >> (64 - s.bits())
		s.least, s.most = big.NewInt(-most-1), big.NewInt(most)
	}
	return s
}

// bits returns the width of a fixed-width type.
func (s scalar) bits() int { return s.typ.(arrow.FixedWidthDataType).BitWidth() }

// textual reports whether the type's keys are strings rather than int64s.
func (s scalar) textual() bool { return s.wide || s.class.family() == classString }
