package coerce

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/fault"
)

var (
	primitive = arrow.PrimitiveTypes
	fixed     = arrow.FixedWidthTypes
	varying   = arrow.BinaryTypes
	local     = &arrow.TimestampType{Unit: arrow.Microsecond}
)

func decimal(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func fromJSON(typ arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader(text))
	if err != nil {
		panic(err)
	}
	return a
}

func dictionary(indices, entries arrow.Array) arrow.Array {
	typ := &arrow.DictionaryType{IndexType: indices.DataType(), ValueType: entries.DataType()}
	return array.NewDictionaryArray(typ, indices, entries)
}

func columnOf(t arrow.DataType) arrow.Field { return arrow.Field{Name: "x", Type: t, Nullable: true} }

func tail(a arrow.Array) arrow.Array { return array.NewSlice(a, 1, int64(a.Len())) }

func checkKeys(t *testing.T, keys, want arrow.Array) {
	t.Helper()
	got, err := Keys(keys, columnOf(want.DataType()))
	if err == nil {
		err = array.ValidateFull(got)
	}
	if err != nil || !array.ApproxEqual(got, want, array.WithNaNsEqual(true), array.WithAbsTolerance(0)) {
		t.Errorf("%s %v to %s: got %v, %v; want %v", keys.DataType(), keys, want.DataType(), got, err, want)
	}
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		from arrow.DataType
		keys string
		to   arrow.DataType
		want string
	}{
		{primitive.Int64, `[1, null, 128, -128]`, primitive.Int8, `[1, null, null, -128]`},
		{primitive.Uint8, `[255, 0]`, primitive.Int16, `[255, 0]`},
		{primitive.Uint64, `[9223372036854775807, 18446744073709551615]`, primitive.Int64, `[9223372036854775807, null]`},
		{primitive.Float64, `[1, "NaN", 1.5, "-0", 9007199254740991]`, primitive.Int64, `[1, null, null, 0, 9007199254740991]`},
		{primitive.Float32, `[16777215, -3]`, primitive.Int16, `[null, -3]`},
		{primitive.Float64, `[0.5, 0.1, 1e300, "NaN", "-Inf"]`, primitive.Float32, `[0.5, 0.1, null, "NaN", "-Inf"]`},
		{primitive.Float32, `[0.5, null]`, primitive.Float64, `[0.5, null]`},
		{primitive.Int32, `[-999, 1000]`, decimal(5, 2), `["-999", null]`},
		{decimal(38, 2), `["7", "7.01", "1e30"]`, primitive.Int64, `[7, null, null]`},
		{&arrow.Decimal256Type{Precision: 76, Scale: 40}, `["-1e20", "0.001", "1e35"]`, decimal(30, 2), `["-1e20", null, null]`},
		{&arrow.Decimal32Type{Precision: 9, Scale: 1}, `["-1.5"]`, decimal(38, 30), `["-1.5"]`},
		{arrow.Null, `[null, null]`, varying.String, `[null, null]`},
		{fixed.Boolean, `[true, null, false]`, fixed.Boolean, `[true, null, false]`},
		{varying.String, `["a", "", null]`, varying.String, `["a", "", null]`},
		{varying.LargeString, `["a", "", null]`, varying.String, `["a", "", null]`},
		{varying.StringView, `["a", null, "longer than twelve bytes"]`, varying.String, `["a", null, "longer than twelve bytes"]`},
		{varying.LargeBinary, `["AP8=", null]`, varying.Binary, `["AP8=", null]`},
		{varying.BinaryView, `["AP8=", null]`, varying.Binary, `["AP8=", null]`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `[null, "AP8="]`, varying.Binary, `[null, "AP8="]`},
		{fixed.Date64, `[-86400000, 1, 864000000000000000]`, fixed.Date32, `[-1, null, null]`},
		{fixed.Time32s, `[1]`, fixed.Time64us, `[1000000]`},
		{fixed.Time64ns, `[1000, 1001]`, fixed.Time64us, `[1, null]`},
		{fixed.Timestamp_s, `[-1, 9223372037, -9223372037]`, fixed.Timestamp_ns, `[-1000000000, null, null]`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `[-1000, -1]`, local, `[-1, null]`},
		{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "+09:00"}, `[5]`, fixed.Timestamp_us, `[5]`},
	} {
		keys, want := fromJSON(c.from, c.keys), fromJSON(c.to, c.want)
		checkKeys(t, keys, want)
		checkKeys(t, tail(keys), tail(want))

		// The same through a dictionary, with an offset in both of its parts and a null index.
		indices := "[null, null"
		for i := range keys.Len() {
			indices += fmt.Sprint(", ", i)
		}
		entries := tail(fromJSON(c.from, "[null, "+c.keys[1:]))
		checkKeys(t, tail(dictionary(fromJSON(primitive.Uint8, indices+"]"), entries)), fromJSON(c.to, "[null, "+c.want[1:]))
	}
}

func TestSameTypeIsNotCopied(t *testing.T) {
	keys := fromJSON(varying.String, `["a"]`)
	if got, err := Keys(keys, columnOf(varying.String)); err != nil || got != keys {
		t.Errorf("got %p, %v; want %p", got, err, keys)
	}
}

func TestOddDictionaries(t *testing.T) {
	checkKeys(t, dictionary(fromJSON(primitive.Int8, `[1]`), fromJSON(primitive.Float64, `[1e30, 2]`)), fromJSON(primitive.Int64, `[2]`))
	checkKeys(t, dictionary(fromJSON(primitive.Int8, `[null]`), fromJSON(primitive.Int8, `[]`)), fromJSON(primitive.Int64, `[null]`))
	checkKeys(t, dictionary(fromJSON(primitive.Int8, `[null]`), fromJSON(varying.String, `[]`)), fromJSON(varying.String, `[null]`))

	long := fromJSON(varying.String, `["`+strings.Repeat("a", 1<<20)+`"]`)
	_, err := Keys(dictionary(fromJSON(primitive.Int8, "["+strings.Repeat("0,", 5000)+"0]"), long), columnOf(varying.String))
	if fault.KindOf(err) != fault.Exhausted {
		t.Errorf("got %v, want a limit", err)
	}
}

func TestExtremeScales(t *testing.T) {
	for _, scale := range []int32{math.MaxInt32, math.MinInt32} {
		keys := retype(fromJSON(decimal(9, 0), `["0", "1"]`).Data(), decimal(9, scale))
		checkKeys(t, keys, fromJSON(decimal(9, 2), `["0", null]`))
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		keys arrow.Array
		to   arrow.DataType
	}{
		{fromJSON(varying.String, `["1"]`), primitive.Int64},
		{fromJSON(varying.String, `["1"]`), fixed.Date32},
		{fromJSON(fixed.Duration_s, `[1]`), primitive.Int64},
		{fromJSON(primitive.Int64, `[1]`), varying.String},
		{fromJSON(primitive.Int32, `[1]`), fixed.Date32},
		{fromJSON(primitive.Float64, `[1e17]`), decimal(20, 0)},
		{fromJSON(primitive.Float64, `[-9007199254740992]`), primitive.Int64},
		{fromJSON(primitive.Float32, `[16777216]`), primitive.Int64},
		{fromJSON(local, `[1]`), fixed.Timestamp_us},
		{fromJSON(fixed.Timestamp_us, `[1]`), local},
		{fromJSON(arrow.ListOf(primitive.Int64), `[[1]]`), primitive.Int64},
		{fromJSON(arrow.ListOf(primitive.Int64), `[[1]]`), arrow.ListOf(primitive.Int64)},
	} {
		_, err := Keys(c.keys, columnOf(c.to))
		if fault.KindOf(err) != fault.Invalid ||
			!strings.Contains(err.Error(), c.keys.DataType().String()) || !strings.Contains(err.Error(), c.to.String()) {
			t.Errorf("%s to %s: got %v, want an invalid argument that names both", c.keys.DataType(), c.to, err)
		}
	}
}

// exactType is a model of an integer or decimal type: multiples of 10^-scale within a range.
type exactType struct {
	typ         arrow.DataType
	scale       int
	least, most string
}

func (e exactType) json(v *big.Rat) string {
	least, _ := new(big.Rat).SetString(e.least)
	most, _ := new(big.Rat).SetString(e.most)
	if digits, _ := v.FloatPrec(); digits > e.scale || v.Cmp(least) < 0 || v.Cmp(most) > 0 {
		return "null"
	}
	return `"` + v.FloatString(e.scale) + `"`
}

func TestNumbersAgainstModel(t *testing.T) {
	nines := func(n int) string { return strings.Repeat("9", n) }
	columns := []exactType{
		{primitive.Int8, 0, "-128", "127"},
		{primitive.Int16, 0, "-32768", "32767"},
		{primitive.Int32, 0, "-2147483648", "2147483647"},
		{primitive.Int64, 0, "-9223372036854775808", "9223372036854775807"},
		{decimal(5, 2), 2, "-999.99", "999.99"},
		{decimal(38, 10), 10, "-" + nines(38) + "e-10", nines(38) + "e-10"},
	}
	sources := append([]exactType{
		{primitive.Uint16, 0, "0", "65535"},
		{primitive.Uint32, 0, "0", "4294967295"},
		{primitive.Uint64, 0, "0", "18446744073709551615"},
		{&arrow.Decimal64Type{Precision: 18, Scale: 3}, 3, "-" + nines(18) + "e-3", nines(18) + "e-3"},
	}, columns...)
	random := rand.New(rand.NewPCG(1, 2))
	for _, from := range sources {
		for _, to := range columns {
			var keys, want []string
			for range 300 {
				// Near a power of two, where ranges end.
				v := new(big.Rat).SetFloat64(math.Ldexp(float64(1-2*random.IntN(2)), random.IntN(70)))
				v.Add(v, big.NewRat(random.Int64N(3)-1, []int64{1, 1, 100, 1000}[random.IntN(4)]))
				if key := from.json(v); key != "null" {
					keys, want = append(keys, key), append(want, to.json(v))
				}
			}
			checkKeys(t, fromJSON(from.typ, "["+strings.Join(keys, ",")+"]"), fromJSON(to.typ, "["+strings.Join(want, ",")+"]"))
		}
	}
}
