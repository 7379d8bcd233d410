package parquet

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/reader/internal/file/decode"
)

func TestSparksOldCalendarIsRebased(t *testing.T) {
	// 1 January of the year 1 is Julian day 1721424 in the Julian calendar, and two days later in the Gregorian.
	const julianDay, stored, microsPerDay = 1721424, 1721424 - 2440588, int64(24 * time.Hour / time.Microsecond)
	type row struct {
		Day    int32            `parquet:"day,date"`
		Micros int64            `parquet:"micros,timestamp(microsecond)"`
		Int96  deprecated.Int96 `parquet:"int96"`
	}
	for _, c := range []struct {
		version, key, zone string
		want               string
	}{
		{"3.5.0", "other", "UTC", "[0 0 0]"},
		{"2.4.8", "other", "", "[2 2 2]"},
		{"3.0.1", "other", "", "[0 0 2]"},
		{"3.5.0", "legacyDateTime", "Etc/UTC", "[2 2 0]"},
		{"3.5.0", "legacyINT96", "UTC", "[0 0 2]"},
		{"3.5.0", "legacyDateTime", "Asia/Kolkata", "refused"},
	} {
		var data bytes.Buffer
		err := pq.Write(&data, []row{{stored, stored*microsPerDay + 5, deprecated.Int96{5000, 0, julianDay}}, {7, 7, deprecated.Int96{7000, 0, 2440588}}},
			pq.KeyValueMetadata("org.apache.spark.version", c.version), pq.KeyValueMetadata("org.apache.spark."+c.key, ""),
			pq.KeyValueMetadata("org.apache.spark.timeZone", c.zone))
		if err != nil {
			t.Fatal(err)
		}
		env, src := fake.Env(t, 16<<20), storage.NewReader(fake.FileOf(data.Bytes()), storage.Range{Length: int64(data.Len())}, storage.Data)
		file, err := openAsSpark(t.Context(), env, src)
		if err != nil {
			t.Fatal(err)
		}
		got := "refused"
		if v, err := decode.All(t.Context(), env, src, file); err == nil {
			days := func(micros int64) float64 { return float64(micros-5-stored*microsPerDay) / float64(microsPerDay) }
			if got = fmt.Sprint([]any{v[0].Int(0) - stored, days(v[1].Int(0)), days(v[2].Int(0))}); v[0].Int(1) != 7 || v[1].Int(1) != 7 || v[2].Int(1) != 7 {
				t.Errorf("%+v: a modern value moved", c)
			}
		} else if fault.KindOf(err) != fault.Unsupported {
			t.Fatal(err)
		}
		if got != c.want {
			t.Errorf("%+v: the values moved by %s days", c, got)
		}
	}
}
