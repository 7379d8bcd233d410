package parquet

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestInt96NanosecondsNeverWrap(t *testing.T) {
	least, greatest := time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
	for moment, fits := range map[time.Time]bool{least.Add(-1): false, least: true, time.Unix(0, -1): true, greatest: true, greatest.Add(1): false} {
		const julianEpoch, secondsPerDay = 2440588, 86400
		midnight := moment.Truncate(24 * time.Hour)
		stored := binary.LittleEndian.AppendUint64(nil, uint64(moment.Sub(midnight)))
		src, dst := column.New(&arrow.FixedSizeBinaryType{ByteWidth: 12}), column.New(column.Timestamp(arrow.Nanosecond, true))
		src.AppendBytes(binary.LittleEndian.AppendUint32(stored, uint32(julianEpoch+midnight.Unix()/secondsPerDay)))
		if err := nanosFromInt96(dst, src); fits && (err != nil || dst.Int(0) != moment.UnixNano()) || !fits && fault.KindOf(err) != fault.Unsupported {
			t.Errorf("%s: got %d, %v", moment.UTC(), dst.Int(0), err)
		}
	}
}
