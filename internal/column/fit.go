package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/fault"
)

// fit returns whole numbers in a type that need not hold them all, and refuses one that it does not hold.
// Writers leave unsigned and wider integers in files than their table declares. It returns nil for
// any other pair of types.
func fit(v *Vector, to arrow.Field) (*Vector, error) {
	decimal, isDecimal := v.Type.(*arrow.Decimal128Type)
	toFloat := to.Type.ID() == arrow.FLOAT64 && Marked(to, MarkExact)
	isWhole := arrow.IsSignedInteger(v.Type.ID()) || isDecimal && decimal.Scale == 0
	if !isWhole || !toFloat && !arrow.IsSignedInteger(to.Type.ID()) {
		return nil, nil
	}
	out := New(to.Type)
	if !toFloat && out.Width > v.Width {
		return nil, nil
	}
	for row := range v.Len {
		var whole decimal128.Num
		if isDecimal {
			whole = v.Decimal(row)
		} else {
			whole = decimal128.FromI64(v.Int(row))
		}
		n := int64(whole.LowBits())
		fits := whole.HighBits() == n>>63
		if toFloat {
			f := float64(n)
			out.AppendInt(int64(math.Float64bits(f)))
			fits = fits && f < 1<<63 && int64(f) == n
		} else {
			out.AppendInt(n)
			fits = fits && out.Int(row) == n
		}
		if !fits && !v.IsNull(row) {
			Free(out)
			return nil, fault.New(fault.Unsupported, "column %q holds %s, which does not fit its type, %s", to.Name, whole.BigInt(), to.Type)
		}
	}
	return out, nil
}
