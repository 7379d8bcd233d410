package runs

import (
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

// numbers folds by Sum or Product.
func (c *columnFold) numbers() *column.Vector {
	switch c.values.Type.ID() {
	case arrow.FLOAT32:
		return foldFloats[float32](c)
	case arrow.FLOAT64:
		return foldFloats[float64](c)
	case arrow.DECIMAL128:
		return c.decimals()
	}
	return c.integers()
}

func foldFloats[T float32 | float64](c *columnFold) *column.Vector {
	out, values := column.New(c.values.Type), column.Values[T](c.values)
	a := &arithmetic[T]{load: func(at uint32) T { return values[at] }, store: func(x T) { column.Extend[T](out, 1)[0] = x }}
	if c.Function == Sum {
		a.combine = func(x, y T) (T, bool) { return x + y, true }
		a.undo = func(x, y T) (T, bool) { return x - y, true }
		a.negate = func(x T) T { return -x }
	} else {
		a.combine = func(x, y T) (T, bool) { return x * y, true }
		a.undo = func(x, y T) (T, bool) { return x / y, true }
	}
	return compute(c, a, out)
}

func (c *columnFold) integers() *column.Vector {
	out, spare := column.New(c.values.Type), uint(64-8*c.values.Width)
	checked := func(x int64, wrapped bool) (int64, bool) {
		if wrapped || x<<spare>>spare != x {
			c.fail("overflows " + out.Type.String())
		}
		return x, true
	}
	a := &arithmetic[int64]{load: func(at uint32) int64 { return c.values.Int(int(at)) }, store: out.AppendInt}
	if c.Function == Sum {
		a.combine = func(x, y int64) (int64, bool) { return checked(x+y, (x+y < x) != (y < 0)) }
		a.undo = func(x, y int64) (int64, bool) { return checked(x-y, (x-y > x) != (y < 0)) }
		a.negate = func(x int64) int64 {
			negated, _ := a.undo(0, x)
			return negated
		}
	} else {
		a.combine = func(x, y int64) (int64, bool) {
			return checked(x*y, x != 0 && (x*y/x != y || x < 0 && y < 0 && x*y < 0))
		}
		a.undo = func(x, y int64) (int64, bool) {
			if y == 0 {
				c.fail("divides by zero")
			}
			return checked(x/y, x < 0 && y < 0 && x/y < 0)
		}
	}
	return compute(c, a, out)
}

// decimals gives null for a result with too many digits. But Paimon lets a sum of up to 18 grow as
// far as 64 bits go, and if it ends up too large for its type, Arrow cannot carry it.
func (c *columnFold) decimals() *column.Vector {
	const compactDigits = 18
	t := c.values.Type.(*arrow.Decimal128Type)
	out := column.New(t)
	a := &arithmetic[decimal128.Num]{
		load:  func(at uint32) decimal128.Num { return c.values.Decimal(int(at)) },
		store: out.AppendDecimal,
	}
	if c.Function == Sum {
		a.combine = func(x, y decimal128.Num) (decimal128.Num, bool) {
			sum := x.Add(y) // if it wraps, it still has 39 digits
			if t.Precision <= compactDigits {
				return sum, sum.HighBits() == int64(sum.LowBits())>>63
			}
			return sum, sum.Abs().Sign() >= 0 && sum.FitsInPrecision(t.Precision)
		}
		a.undo = func(x, y decimal128.Num) (decimal128.Num, bool) { return a.combine(x, y.Negate()) }
		a.negate = decimal128.Num.Negate
		a.store = func(sum decimal128.Num) {
			if !sum.FitsInPrecision(t.Precision) {
				panic(fault.New(fault.Unsupported, "column %q: a sum of %s has more digits than %s holds", c.name, sum.ToString(t.Scale), t))
			}
			out.AppendDecimal(sum)
		}
		return compute(c, a, out)
	}
	one, limit := decimal128.GetScaleMultiplier(int(t.Scale)).BigInt(), decimal128.GetScaleMultiplier(int(t.Precision)).BigInt()
	a.combine = func(x, y decimal128.Num) (decimal128.Num, bool) {
		return roundHalfUp(new(big.Int).Mul(x.BigInt(), y.BigInt()), one, limit)
	}
	a.undo = func(x, y decimal128.Num) (decimal128.Num, bool) {
		if y.Sign() == 0 {
			c.fail("divides by zero")
		}
		if _, exact := new(big.Rat).SetFrac(x.BigInt(), y.BigInt()).FloatPrec(); !exact {
			c.fail("has a quotient with no end to its digits")
		}
		return roundHalfUp(new(big.Int).Mul(x.BigInt(), one), y.BigInt(), limit)
	}
	return compute(c, a, out)
}

// roundHalfUp divides, and reports whether the result's size is below a limit.
func roundHalfUp(dividend, divisor, limit *big.Int) (decimal128.Num, bool) {
	quotient, rest := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(divisor) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(dividend.Sign()*divisor.Sign())))
	}
	if quotient.CmpAbs(limit) >= 0 {
		return decimal128.Num{}, false
	}
	return decimal128.FromBigInt(quotient), true
}
