package orc

import (
	"errors"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

const (
	secondsPerDay = 24 * 60 * 60
	// epoch is the start of 2015, from which stored seconds count, on the writer's wall clock.
	epoch = 1420070400
)

type dateDecoder struct {
	integerDecoder
	calendar rebase
}

func (d dateDecoder) read(dst *column.Vector, n int) {
	if d.integerDecoder.read(dst, n); d.calendar.from == d.calendar.to {
		return
	}
	days := column.Values[int32](dst)[dst.Len-n:]
	for i, day := range days {
		if day < firstGregorianDay {
			days[i] = int32(d.calendar.day(int64(day)))
		}
	}
}

// timestampDecoder gives the writer's wall clock, or instants if zone is nil.
type timestampDecoder struct {
	seconds, nanos *runs[int64]
	numbers        *scratch
	zone           *zone
	calendar       rebase
	// base is the instant of the epoch.
	base int64
	// offset is the zone's offset from one second until before another.
	offset, from, until int64
}

// nanoFactors undo the dropping of final zeros, which the lowest three bits of stored nanoseconds count.
var nanoFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (d *timestampDecoder) read(dst *column.Vector, n int) {
	values, nanos := column.Extend[int64](dst, n), d.numbers[:n]
	d.seconds.read(values)
	d.nanos.read(nanos)
	for i, stored := range nanos[:len(values)] {
		// Some writers store a time before 1970 with negative nanoseconds.
		second, nano := values[i]+d.base, stored>>3*nanoFactors[stored&7]
		if uint64(nano+1e9) >= 2e9 {
			d.nanos.damaged(errors.New("a timestamp has a second or more of nanoseconds"))
			return
		}
		// Java's writer divides milliseconds towards zero, and so rounds such a time up.
		if second < 0 && nano >= 1e6 {
			second--
		}
		values[i], nanos[i] = second+nano>>63, nano+1e9&(nano>>63)
	}
	if d.zone != nil || d.calendar.from != d.calendar.to {
		d.shift(values)
	}
	switch unit := dst.Type.(*arrow.TimestampType).Unit; unit {
	case arrow.Nanosecond:
		d.join(values, nanos, unit)
	case arrow.Microsecond:
		for i, nano := range nanos {
			nanos[i] = int64(uint32(nano) / 1e3)
		}
		d.join(values, nanos, unit)
	default:
		for i := range nanos {
			nanos[i] /= int64(unit.Multiplier())
		}
		d.join(values, nanos, unit)
	}
}

// shift moves seconds to the writer's wall clock, and to the wanted calendar.
func (d *timestampDecoder) shift(seconds []int64) {
	for i, second := range seconds {
		if d.zone != nil {
			if second < d.from || second >= d.until {
				d.offset, d.from, d.until = d.zone.offset(second)
			}
			second += d.offset
		}
		if second < firstGregorianDay*secondsPerDay {
			day := decode.FloorDiv(second, secondsPerDay)
			second += (d.calendar.day(day) - day) * secondsPerDay
		}
		seconds[i] = second
	}
}

// join turns seconds into counts of a unit, of which fractions holds the rest.
func (d *timestampDecoder) join(seconds, fractions []int64, unit arrow.TimeUnit) {
	perSecond := int64(time.Second / unit.Multiplier())
	limit := math.MaxInt64 / perSecond
	for i, fraction := range fractions[:len(seconds)] {
		second := seconds[i]
		seconds[i] = second*perSecond + fraction
		// In the first and the last second that the unit reaches into, an overflow flips the sign.
		if (second >= limit || second < -limit) && (second > limit || second < -limit-1 || seconds[i]^second < 0) {
			d.seconds.damaged(fault.New(fault.Unsupported, "timestamp %d s is out of range for the unit %s", second, unit))
			return
		}
	}
}

func (d *timestampDecoder) skip(n int) {
	d.seconds.skip(n)
	d.nanos.skip(n)
}
