package hive

import (
	"math/big"
	"net/url"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func TestUnescape(t *testing.T) {
	for text, want := range map[string]string{
		"a+b": "a+b", "%2F%2f": "//", "%C3%A9": "é", "%2541": "%41", "100%": "100%", "%4": "%4", "%zz%41": "%zzA", "%+1%-1": "%+1%-1", "%%41": "%A",
	} {
		if got := Unescape(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

var cents = &arrow.Decimal128Type{Precision: 4, Scale: 2}

// spellings gives each text's value as Arrow prints it, or "" if it has none.
var spellings = []struct {
	t      arrow.DataType
	values map[string]string
}{
	{arrow.BinaryTypes.String, map[string]string{"007": "007", "null": "null", Null: "(null)"}},
	{arrow.PrimitiveTypes.Int8, map[string]string{"-128": "-128", "007": "7", "128": "", "": "", "1.0": "", "0x1": "", Null: "(null)"}},
	{arrow.PrimitiveTypes.Int64, map[string]string{"9223372036854775807": "9223372036854775807", "9223372036854775808": ""}},
	{arrow.FixedWidthTypes.Boolean, map[string]string{"TRUE": "true", "false": "false", "1": ""}},
	{arrow.PrimitiveTypes.Float32, map[string]string{"0.1": "0.1", "1.0E10": "1e+10", "1e39": "", "-Infinity": "-Inf"}},
	{arrow.PrimitiveTypes.Float64, map[string]string{"-2.5": "-2.5", "NaN": "NaN", "x": ""}},
	{arrow.FixedWidthTypes.Date32, map[string]string{"1969-12-31": "1969-12-31", "0001-01-01": "0001-01-01", "9999-12-31": "9999-12-31", "2023-02-29": "", "19743": ""}},
	{cents, map[string]string{
		"12.5": "12.5", "-0.05": "-0.05", "7": "7", "1.2500": "1.25", "1.255": "", "100": "", "1e1": "", "1.-5": "", "": "", "-": "", "+.": "",
	}},
	{arrow.FixedWidthTypes.Timestamp_us, map[string]string{"2024-01-01 00:00:00": "", Null: "(null)"}},
	{arrow.ListOf(arrow.BinaryTypes.String), map[string]string{"a": "", Null: ""}},
}

func TestValue(t *testing.T) {
	for _, c := range spellings {
		for text, want := range c.values {
			got := ""
			if v, ok := Value(text, c.t); ok {
				got = v.Array().ValueStr(0)
			}
			if got != want {
				t.Errorf("%q as %s: got %q, want %q", text, c.t, got, want)
			}
		}
	}
}

func FuzzValue(f *testing.F) {
	for _, c := range spellings {
		for text := range c.values {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := Unescape(text)
		if want, err := url.PathUnescape(text); err == nil && got != want {
			t.Fatalf("unescaped to %q, want %q", got, want)
		}
		for _, c := range spellings {
			if v, ok := Value(text, c.t); ok && v.Len != 1 {
				t.Fatalf("%d values of %s", v.Len, c.t)
			}
		}
		if v, ok := Value(text, cents); ok && text != Null {
			got := new(big.Rat).SetFrac(v.Array().(*array.Decimal128).Value(0).BigInt(), big.NewInt(100))
			if want, ok := new(big.Rat).SetString(text); !ok || got.Cmp(want) != 0 {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}
