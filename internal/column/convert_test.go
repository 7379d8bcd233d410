package column

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakeflight/lakeflight/internal/fault"
)

func TestConvertScalars(t *testing.T) {
	millis, micros, nanos := Timestamp(arrow.Millisecond, true), Timestamp(arrow.Microsecond, true), Timestamp(arrow.Nanosecond, true)
	local := Timestamp(arrow.Microsecond, false)
	to := func(t arrow.DataType, marks ...string) arrow.Field { return Field("x", t, marks...) }
	for _, c := range []struct {
		from   arrow.DataType
		values string
		to     arrow.Field
		want   string // "" for a refusal
	}{
		{int8Type, "-128, null, 127", to(int16Type), "-128, null, 127"},
		{int32Type, "-2147483648, null, 5", to(int64Type), "-2147483648, null, 5"},
		{int32Type, "16777217, null", to(float32Type), "16777216, null"},
		{int64Type, "-3", to(float64Type), "-3"},
		{int64Type, "-9007199254740992, null, 1152921504606846976", to(float64Type, MarkExact), "-9007199254740992, null, 1152921504606846976"},
		{int64Type, "-2147483648, null, 2147483647", to(int32Type), "-2147483648, null, 2147483647"},
		{int32Type, "-128, null, 127", to(int8Type), "-128, null, 127"},
		{decimal(20, 0), `"9223372036854775807", null, "0"`, to(int64Type), "9223372036854775807, null, 0"},
		{decimal(20, 0), `"7", null`, to(float64Type, MarkExact), "7, null"},
		{arrow.FixedWidthTypes.Time64us, "7, null", to(arrow.FixedWidthTypes.Time64ns), "7000, null"},
		{int64Type, "-9223372036854775808, null", to(stringType), `"-9223372036854775808", null`},
		{float32Type, "0.1, null", to(float64Type), "0.10000000149011612, null"},
		{float32Type, "0.1, 1.1e10, null", to(float64Type, MarkViaText), "0.1, 1.10000005e10, null"},
		{decimal(5, 2), `"-123.45", null`, to(decimal(30, 25)), `"-123.45", null`},
		{stringType, `"abc", null`, to(binaryType), `"YWJj", null`},
		{millis, "-1, null, 2", to(micros), "-1000, null, 2000"},
		{nanos, "-1001, -1000, -1, 999, 1000", to(micros), "-2, -1, -1, 0, 1"},
		{micros, "7", to(micros, MarkMillis), "7000"},
		{millis, "7", to(micros, MarkMillis), "7000"},
		{int64Type, "7", to(local), "7"},
		{int64Type, "7", to(local, MarkMillis), "7000"},
		{binaryType, `"w6k=", null`, to(stringType), `"é", null`},
		{int32Type, "-7, null, 2147483647", to(decimal(12, 2)), `"-7.00", null, "2147483647.00"`},
		{float32Type, "0.125, -0.1, null", to(decimal(12, 2)), `"0.13", "-0.10", null`},
		{float64Type, "1.005, -1e15, 1e-300", to(decimal(20, 2)), `"1.01", "-1000000000000000.00", "0"`},
		{stringType, `"-1.255", "+1E3", ".5", "5.", "0e99", "0.005", null`, to(decimal(6, 2)), `"-1.26", "1000", "0.5", "5", "0", "0.01", null`},
		{decimal(10, 3), `"-0.050", "100", "0", null`, to(stringType), `"-0.050", "100.000", "0.000", null`},
		{decimal(20, 10), `"0.000001", "0.00000001", "0"`, to(stringType), `"0.0000010000", "1.00E-8", "0E-10"`},
		{decimal(3, 0), `"-120"`, to(stringType), `"-120"`},
		{dateType, "-1, -141427, 2932896, null", to(stringType), `"1969-12-31", "1582-10-15", "9999-12-31", null`},
		{stringType, `"1969-12-31", "1970-2-1", null`, to(dateType), "-1, 31, null"},

		{binaryType, `"/w=="`, to(stringType), ""},
		{int32Type, "1000", to(decimal(5, 2)), ""},
		{float32Type, "0.1", to(decimal(20, 10)), ""},
		{float64Type, `"NaN"`, to(decimal(20, 2)), ""},
		{stringType, `"999.995"`, to(decimal(5, 2)), ""},
		{stringType, `" 1"`, to(decimal(5, 2)), ""},
		{stringType, `""`, to(decimal(5, 2)), ""},
		{stringType, `"2023-02-31"`, to(dateType), ""},
		{stringType, `"1500-01-01"`, to(dateType), ""},
		{dateType, "-141428", to(stringType), ""},
		{dateType, "", to(decimal(9, 0)), ""},
		{int32Type, "", to(dateType), ""},
		{boolType, "", to(stringType), ""},
		{millis, "9223372036854776", to(micros), ""},
		{millis, "-9223372036854776", to(micros), ""},
		{int64Type, "", to(micros), ""},
		{int64Type, "2147483648", to(int32Type), ""},
		{int32Type, "1, -129", to(int8Type), ""},
		{decimal(20, 0), `"9223372036854775808"`, to(int64Type), ""},
		{decimal(20, 0), `"4294967296"`, to(int32Type), ""},
		{decimal(20, 2), "", to(int64Type), ""},
		{int64Type, "9007199254740993", to(float64Type, MarkExact), ""},
		{int64Type, "9223372036854775807", to(float64Type, MarkExact), ""},
		{stringType, "", to(binaryType, MarkUUID), ""},
		{float64Type, "", to(float32Type), ""},
		{float32Type, "", to(int64Type), ""},
		{dateType, "", to(int64Type), ""},
		{stringType, "", to(int64Type), ""},
		{decimal(5, 2), "", to(decimal(9, 1)), ""},
		{decimal(5, 2), "", to(decimal(5, 3)), ""},
		{int32Type, "", to(ListOf(to(int32Type))), ""},
		{int32Type, "", to(arrow.StructOf(to(int32Type))), ""},
	} {
		got, err := Convert(vectorOf(t, c.from, c.values), c.to)
		if c.want == "" {
			if fault.KindOf(err) != fault.Unsupported {
				t.Errorf("%s to %s: %v", c.from, c.to.Type, err)
			}
		} else if err != nil {
			t.Error(err)
		} else if want := arrayOf(t, c.to.Type, c.want); !array.Equal(got.Array(), want) {
			t.Errorf("%s to %s: got %s, want %s", c.from, c.to.Type, got.Array(), want)
		}
	}
}

func TestStructsConvertByName(t *testing.T) {
	stored := func() *Vector {
		members := arrow.StructOf(Field("gone", int8Type), Field("N", int8Type), Field("s", stringType), Field("blank", int32Type, MarkUntyped))
		return &Vector{Type: ListOf(Field("", members)), Len: 2, Offsets: []int32{0, 0, 2}, Valid: []byte{0}, Children: []*Vector{{
			Type: members, Len: 2, Valid: []byte{1, 0},
			Children: []*Vector{vectorOf(t, int8Type, "1, null"), vectorOf(t, int8Type, "2, null"), vectorOf(t, stringType, `"a", null`), Nulls(int32Type, 2)},
		}}}
	}
	table := ListOf(Field("", arrow.StructOf(Field("s", stringType), Field("S", stringType), Field("new", dateType), Field("n", int64Type), Field("blank", boolType))))
	got, err := Convert(stored(), Field("x", table))
	if err != nil {
		t.Fatal(err)
	}
	if want := arrayOf(t, table, `null, [{"s": "a", "n": 2}, null]`); !array.Equal(got.Array(), want) {
		t.Errorf("got %s, want %s", got.Array(), want)
	}
	_, err = Convert(stored(), Field("x", ListOf(Field("", arrow.StructOf(Field("new", dateType, MarkDefault))))))
	if fault.KindOf(err) != fault.Unsupported {
		t.Errorf("a missing field with a default: %v", err)
	}
}

func TestDecimalFromBigEndian(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		stored := make([]byte, 1+r.IntN(19))
		for i := range stored {
			stored[i] = []byte{0, 0, 0xff, 0xff, 0x7f, 0x80, byte(r.Uint32())}[r.IntN(7)]
		}
		want := new(big.Int).SetBytes(stored)
		fits := want.BitLen() <= 127
		if stored[0] >= 0x80 {
			want.Sub(want, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
			fits = new(big.Int).Not(want).BitLen() <= 127
		}
		words, ok := DecimalFromBigEndian(stored)
		got := new(big.Int).Lsh(big.NewInt(int64(words[1])), 64)
		if got.Add(got, decimal128.FromU64(words[0]).BigInt()); ok != fits || ok && got.Cmp(want) != 0 {
			t.Fatalf("%x: got %s, %t, want %s", stored, got, ok, want)
		}
	}
}
