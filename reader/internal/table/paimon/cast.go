package paimon

import (
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// caster turns a value that is not null into one of another type. It reports false where Java fails,
// and where we are not sure of its result.
type caster func(value) (value, bool)

// casterOf returns Paimon's cast between two simple types, or nil. Those that depend on the time zone
// of Java's reader are nil too.
func casterOf(from, to *dataType) caster {
	switch {
	case to.isText():
		return textCaster(from, to)
	case to.isBytes() && (from.isText() || from.isBytes()):
		return func(x value) (value, bool) { return value{bytes: fitBytes(x.bytes, to)}, true }
	case from.isText():
		return parser(to)
	case to.root == typeDecimal:
		return decimalCaster(from, to)
	case to.isInteger():
		return integerCaster(from, to)
	case to.isFloat():
		return floatCaster(from, to)
	case to.root == typeBoolean && from.isInteger():
		return mapNumber(func(n int64) int64 { return truth(n != 0) })
	}
	return temporalCaster(from, to)
}

func mapNumber(change func(int64) int64) caster {
	return func(x value) (value, bool) { return value{number: change(x.number)}, true }
}

func integerCaster(from, to *dataType) caster {
	switch {
	case from.isInteger() || from.root == typeBoolean:
		return mapNumber(func(n int64) int64 { return wrap(n, to) })
	case from.isTimestamp() && to.bits() >= 32:
		return mapNumber(func(millis int64) int64 { return wrap(millis/1000, to) })
	case from.isFloat():
		return func(x value) (value, bool) {
			return value{number: wrap(saturate(x.float, max(to.bits(), 32)), to)}, true
		}
	case from.root == typeDecimal:
		unit := decimal128.GetScaleMultiplier(from.scale)
		return func(x value) (value, bool) {
			whole, _ := x.decimal.Div(unit)
			return value{number: wrap(int64(whole.LowBits()), to)}, true
		}
	}
	return nil
}

// saturate drops a float's fraction, and gives the nearest integer of so many bits. NaN gives 0.
func saturate(f float64, bits int) int64 {
	least := int64(-1) << (bits - 1)
	switch {
	case math.IsNaN(f):
		return 0
	case f <= float64(least):
		return least
	case f >= -float64(least):
		return ^least
	}
	return int64(f)
}

// floatCaster leaves the step from a double to a float to value.appendTo.
func floatCaster(from, to *dataType) caster {
	switch whole := from.isInteger() || from.root == typeBoolean; {
	case whole && to.root == typeFloat:
		return func(x value) (value, bool) { return value{float: float64(float32(x.number))}, true }
	case whole:
		return func(x value) (value, bool) { return value{float: float64(x.number)}, true }
	case from.isFloat():
		return func(x value) (value, bool) { return x, true }
	case from.root == typeDecimal && from.size <= compactDecimal:
		return func(x value) (value, bool) {
			return value{float: float64(int64(x.decimal.LowBits())) / math.Pow10(from.scale)}, true
		}
	case from.root == typeDecimal:
		unit := powerOfTen(from.scale)
		return func(x value) (value, bool) {
			nearest, _ := new(big.Rat).SetFrac(x.decimal.BigInt(), unit).Float64()
			return value{float: nearest}, true
		}
	}
	return nil
}

func decimalCaster(from, to *dataType) caster {
	switch {
	case from.isInteger() || from.root == typeBoolean:
		return func(x value) (value, bool) { return rescale(big.NewInt(x.number), 0, to), true }
	case from.root == typeDecimal:
		return func(x value) (value, bool) { return rescale(x.decimal.BigInt(), from.scale, to), true }
	case from.isFloat():
		return func(x value) (value, bool) { return parseDecimal(string(column.AppendJavaFloat(nil, x.float, 64)), to) }
	}
	return nil
}

// rescale rounds halves away from zero, and gives null for a number with too many digits.
func rescale(unscaled *big.Int, scale int, to *dataType) value {
	if scale <= to.scale {
		unscaled.Mul(unscaled, powerOfTen(to.scale-scale))
	} else {
		unit := powerOfTen(scale - to.scale)
		half := new(big.Int).Rsh(unit, 1)
		if unscaled.Sign() < 0 {
			half.Neg(half)
		}
		unscaled.Quo(unscaled.Add(unscaled, half), unit)
	}
	if unscaled.CmpAbs(powerOfTen(to.size)) >= 0 {
		return value{null: true}
	}
	return value{decimal: decimal128.FromBigInt(unscaled)}
}

func powerOfTen(n int) *big.Int {
	if n <= 38 {
		return decimal128.GetScaleMultiplier(n).BigInt()
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func temporalCaster(from, to *dataType) caster {
	switch {
	case from.isTimestamp() && from.root == to.root:
		return func(x value) (value, bool) {
			if to.size < from.size {
				x = truncate(x, to.size)
			}
			return x, true
		}
	case from.root == typeTimestamp && to.root == typeDate:
		return mapNumber(func(millis int64) int64 { return millis / millisPerDay })
	case from.root == typeTimestamp && to.root == typeTime:
		return mapNumber(func(millis int64) int64 {
			_, ofDay := floorDivide(millis, millisPerDay)
			return ofDay
		})
	case to.root != typeTimestamp:
		return nil
	case from.root == typeDate:
		return mapNumber(func(day int64) int64 { return day * millisPerDay })
	case from.root == typeTime:
		return mapNumber(func(millis int64) int64 { return millis })
	case from.root == typeInt || from.root == typeBigInt:
		return mapNumber(func(seconds int64) int64 { return seconds * 1000 })
	}
	return nil
}

// truncate drops digits of a timestamp. Java rounds its milliseconds towards 1970, not down.
func truncate(x value, precision int) value {
	if precision <= compactTimestamp {
		return value{number: x.number - x.number%int64(math.Pow10(compactTimestamp-precision))}
	}
	x.nanos -= x.nanos % int32(math.Pow10(9-precision))
	return x
}

// fitBytes cuts bytes to a type's length, and pads them with zeros if it is fixed.
func fitBytes(b []byte, to *dataType) []byte {
	if to.root == typeBinary && len(b) < to.size {
		return slices.Concat(b, make([]byte, to.size-len(b)))
	}
	return b[:min(len(b), to.size)]
}

// apply casts a vector of the named column, and consumes it.
func (c caster) apply(v *column.Vector, name string, from, to *dataType) (*column.Vector, error) {
	out := column.New(to.arrow())
	for row := range v.Len {
		x := valueAt(v, row, from)
		y, ok := x, true
		if !x.null {
			y, ok = c(x)
		}
		if !ok || !y.appendTo(out, to) {
			return nil, fault.New(fault.Unsupported, "column %q holds the %s %.40q, and reading that as %s is not supported",
				name, from.name, valueText(x, from), to.name)
		}
	}
	column.Free(v)
	return out, nil
}
