package iceberg

import (
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/column"
)

// statistics returns what is sure, by a file's entry, of a scalar field outside any list or map.
func (f *liveFile) statistics(of *field) column.Stats {
	nulls, values := f.from.nulls.number(f.row, of.id), f.from.values.number(f.row, of.id)
	s := column.Stats{MayBeNull: nulls != 0, MayBeValue: nulls <= 0 || nulls != values}
	if of.kind != "uuid" { // which Java's writers order as signed numbers
		if recorded := f.recordedBounds(of); recorded != nil {
			s.MinMax = loosen(recorded)
			column.Free(recorded)
		}
	}
	return s
}

// recordedBounds returns the two bounds of a field as the file's entry has them, or nil.
func (f *liveFile) recordedBounds(of *field) *column.Vector {
	lower, upper, ok := f.bounds(of.id)
	// ORC's own bounds of timestamps, which writers copy, depend on the writer's zone.
	if !ok || f.format == formatORC && of.scalar.ID() == arrow.TIMESTAMP {
		return nil
	}
	v := column.New(of.scalar)
	if !appendBound(v, lower) || !appendBound(v, upper) {
		column.Free(v)
		return nil
	}
	return v
}

// loosen returns bounds that hold even if the writer cut or rounded them, or nil. Those that copy another
// format's statistics do, as UniForm copies Delta's.
func loosen(recorded *column.Vector) *column.Vector {
	switch t := recorded.Type.(type) {
	case *arrow.TimestampType:
		return loosenTimes(recorded, t.Unit)
	case *arrow.Time64Type:
		return loosenTimes(recorded, t.Unit)
	case *arrow.StringType, *arrow.BinaryType:
		above := successor(recorded.Bytes(1))
		if t.ID() == arrow.STRING { // no character starts with this byte
			above = append(append([]byte(nil), recorded.Bytes(1)...), math.MaxUint8)
		} else if above == nil {
			return nil
		}
		v := column.New(t)
		v.AppendBytes(recorded.Bytes(0))
		v.AppendBytes(above)
		return v
	case *arrow.Decimal128Type:
		return loosenDecimals(recorded)
	}
	return recorded.Taken([]uint32{0, 1})
}

// loosenTimes takes a bound that is a whole second, millisecond or microsecond to be only that exact.
func loosenTimes(recorded *column.Vector, unit arrow.TimeUnit) *column.Vector {
	slack := func(bound int64) int64 {
		step := int64(time.Second / unit.Multiplier())
		for bound%step != 0 {
			step /= 1000
		}
		return step - 1
	}
	low, high := recorded.Int(0), recorded.Int(1)
	if low < math.MinInt64+slack(low) || high > math.MaxInt64-slack(high) {
		return nil
	}
	return integerRange(recorded.Type, low-slack(low), high+slack(high))
}

// loosenDecimals allows for bounds that have passed through a double, which keeps 15 digits.
func loosenDecimals(recorded *column.Vector) *column.Vector {
	const doubleUnits = 1e15
	v := column.New(recorded.Type)
	for i := range recorded.Len {
		bound := recorded.Decimal(i).BigInt()
		slack := new(big.Int).Quo(new(big.Int).Abs(bound), big.NewInt(doubleUnits))
		if i == 0 {
			slack.Neg(slack)
		}
		if bound.Add(bound, slack).BitLen() > 127 {
			column.Free(v)
			return nil
		}
		v.AppendDecimal(decimal128.FromBigInt(bound))
	}
	return v
}
