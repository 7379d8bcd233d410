package keyfile

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
)

var money = &arrow.Decimal128Type{Precision: 38, Scale: 2}

func TestTextIsParsedByTheColumnType(t *testing.T) {
	const noMatch = ""
	zoneless := &arrow.TimestampType{Unit: arrow.Microsecond}
	for _, c := range []struct {
		dataType   arrow.DataType
		text, want string // want is the value as CSV, or "!" and part of an error
	}{
		{id.Type, "007", "007"},
		{id.Type, "1e3", "1e3"},
		{number.Type, "007", "7"},
		{number.Type, " +7.0", "7"},
		{number.Type, "9007199254740993", "9007199254740993"},
		{number.Type, "9007199254740992.0", "!has lost digits"},
		{number.Type, "9223372036854775808", noMatch},
		{number.Type, "", noMatch},
		{number.Type, "7.000", "!is not an integer"},
		{number.Type, "7.5", "!is not an integer"},
		{number.Type, "1,200", "!is not an integer"},
		{number.Type, "1.23457E+11", "!is not an integer"},
		{number.Type, "99999999999999999999x", "!is not an integer"},
		{arrow.PrimitiveTypes.Int8, "-128", "-128"},
		{arrow.PrimitiveTypes.Int8, "257", noMatch},
		{arrow.PrimitiveTypes.Float32, "0.1", "0.1"},
		{arrow.PrimitiveTypes.Float32, "1e39", noMatch},
		{arrow.PrimitiveTypes.Float64, "1,5", "!is not a number"},
		{money, "-.5", "-0.50"},
		{money, "1.500", "1.50"},
		{money, "1.505", noMatch},
		{money, strings.Repeat("9", 36) + ".99", strings.Repeat("9", 36) + ".99"},
		{money, strings.Repeat("9", 37), noMatch},
		{money, "1.2.3", "!is not a number"},
		{money, "-", "!is not a number"},
		{arrow.FixedWidthTypes.Boolean, "TRUE", "true"},
		{arrow.FixedWidthTypes.Boolean, "maybe", "!is not true or false"},
		{arrow.BinaryTypes.Binary, "0x00FF", "00ff"},
		{arrow.BinaryTypes.Binary, "", `""`},
		{arrow.BinaryTypes.Binary, "abc", "!is not hexadecimal"},
		{arrow.FixedWidthTypes.Date32, "0001-01-01", "0001-01-01"},
		{arrow.FixedWidthTypes.Date32, "2024-01-02 00:00:00", "2024-01-02"},
		{arrow.FixedWidthTypes.Date32, "2024-01-02 10:00", "!has a time of day"},
		{arrow.FixedWidthTypes.Date32, "01/02/2024", "!is not a date"},
		{arrow.FixedWidthTypes.Time64us, "23:59:59.5", "23:59:59.5"},
		{arrow.FixedWidthTypes.Timestamp_us, "9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59.999999Z"},
		{arrow.FixedWidthTypes.Timestamp_us, "1970-01-01 00:59:59.5+01", "1969-12-31T23:59:59.5Z"},
		{arrow.FixedWidthTypes.Timestamp_us, "2024-01-02 03:04:05 UTC", "2024-01-02T03:04:05Z"},
		{arrow.FixedWidthTypes.Timestamp_us, "2024-01-02T03:04:05.0000001Z", noMatch},
		{arrow.FixedWidthTypes.Timestamp_us, "2024-01-02T03:04:05", "!has no time zone"},
		{arrow.FixedWidthTypes.Timestamp_ns, "9999-01-01T00:00:00Z", noMatch},
		{zoneless, "2024-01-02", "2024-01-02T00:00:00"},
		{zoneless, "2024-01-02T03:04:05Z", "!has a time zone"},
		{arrow.ListOf(id.Type), "a", "!cannot be given as text"},
	} {
		keys, err := Arguments([]string{c.text}, []arrow.Field{{Name: "v", Type: c.dataType}})
		if want, fails := strings.CutPrefix(c.want, "!"); fails || err != nil {
			if !fails || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %q: got error %v, want %s", c.dataType, c.text, err, c.want)
			}
			continue
		}
		if found := keys.Next(); found != (c.want != noMatch) {
			t.Errorf("%s %q: a key was sent: %v", c.dataType, c.text, found)
		} else if !found {
			continue
		} else if got := encode(t, render.CSV, keys.RecordBatch()); got != "v\n"+c.want+"\n" {
			t.Errorf("%s %q: got %q, want %q", c.dataType, c.text, got, c.want)
		}
		keys.Release()
	}
}
