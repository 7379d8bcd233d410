package parquet

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/work"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

// hybridCalendar says which values Spark wrote in Java's old calendar, which is Julian before 1582.
type hybridCalendar struct {
	// dates covers timestamps too, other than INT96.
	dates, int96 bool
	zone         string
}

func calendarOf(pairs []format.KeyValue) (c hybridCalendar) {
	for _, pair := range pairs {
		switch pair.Key {
		case "org.apache.spark.version":
			c.dates, c.int96 = c.dates || pair.Value < "3.0.0", c.int96 || pair.Value < "3.1.0"
		case "org.apache.spark.legacyDateTime":
			c.dates = true
		case "org.apache.spark.legacyINT96":
			c.int96 = true
		case "org.apache.spark.timeZone":
			c.zone = strings.Clone(pair.Value)
		}
	}
	return c
}

// HasOldCalendar reports whether openAsSpark may give other values than Open.
func (f *File) HasOldCalendar() bool { return slices.ContainsFunc(f.leaves, f.calendar.covers) }

// openAsSpark is Open, but dates and times that Spark wrote in its old calendar are read as Spark reads
// them: with the same year, month and day in the Gregorian one.
func openAsSpark(ctx context.Context, env *work.Env, src *storage.Reader) (*File, error) {
	f, err := Open(ctx, env, src)
	if err != nil || !f.HasOldCalendar() {
		return f, err
	}
	return openFile(ctx, env, src, AsSpark)
}

func (c hybridCalendar) covers(l *leaf) bool {
	if l.physical == format.Int96 {
		return c.int96
	}
	t, isTimestamp := l.typ.(*arrow.TimestampType)
	return c.dates && (l.typ.ID() == arrow.DATE32 || isTimestamp && t.TimeZone != "" && t.Unit != arrow.Nanosecond)
}

// after returns a leaf's conversion, which may be nil, followed by the change of calendar.
func (c hybridCalendar) after(convert func(dst, src *column.Vector) error) func(dst, src *column.Vector) error {
	return func(dst, src *column.Vector) error {
		start := dst.Len
		if convert == nil {
			copy(column.Extend[byte](dst, src.Len), src.Data)
		} else if err := convert(dst, src); err != nil {
			return err
		}
		if t, ok := dst.Type.(*arrow.TimestampType); ok {
			return c.rebaseTimes(column.Values[int64](dst)[start:], t.Unit)
		}
		days := column.Values[int32](dst)[start:]
		for i, day := range days {
			days[i] = int32(decode.GregorianDay(int64(day)))
		}
		return nil
	}
}

// rebaseTimes takes a zone that was not recorded for UTC. Until 1900, Java's two calendars also disagree
// about the offsets of other zones.
func (c hybridCalendar) rebaseTimes(times []int64, unit arrow.TimeUnit) error {
	const year1900 = -25567 // days
	perDay := int64(24 * time.Hour / unit.Multiplier())
	isUTC := slices.Contains([]string{"", "UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"}, c.zone)
	for i, at := range times {
		if at >= year1900*perDay {
			continue
		}
		if !isUTC {
			return fault.New(fault.Unsupported, "a timestamp before 1900 in Spark's LEGACY calendar, with org.apache.spark.timeZone=%s, is not supported", c.zone)
		}
		day := decode.FloorDiv(at, perDay)
		times[i] += (decode.GregorianDay(day) - day) * perDay
	}
	return nil
}
