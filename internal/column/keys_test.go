package column

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

const keyUUID = "01234567-89ab-cdef-fedc-ba9876543210"

func texts(values ...string) *Vector {
	v := New(binaryType)
	for _, value := range values {
		v.AppendBytes([]byte(value))
	}
	return v
}

// Index segments store these bytes, so a change here needs a new version of their format.
func TestKeyBytes(t *testing.T) {
	const packed = "0123456789abcdeffedcba9876543210"
	one := func(typ arrow.DataType, value string) []*Vector { return []*Vector{vectorOf(t, typ, value)} }
	for _, c := range []struct {
		columns []*Vector
		want    string
	}{
		{one(boolType, "true"), "01"},
		{one(int16Type, "-2"), "feff"},
		{one(int64Type, "258"), "0201000000000000"},
		{one(dateType, `"1970-01-02"`), "01000000"},
		{one(decimal(5, 2), `"-0.02"`), "fe" + strings.Repeat("ff", 15)},
		{one(float32Type, "1.5"), "0000c03f"},
		{one(float32Type, `"NaN"`), "ffffffff"},
		{one(float64Type, "-0.0"), "0000000000000000"},
		{[]*Vector{texts("")}, ""},
		{[]*Vector{texts(strings.Repeat("a", 15))}, strings.Repeat("61", 15)},
		{[]*Vector{texts(strings.Repeat("a", 16))}, strings.Repeat("61", 16) + "00"},
		{[]*Vector{texts(keyUUID)}, packed},
		{[]*Vector{texts("ab"), vectorOf(t, int8Type, "7"), texts("")}, "026162" + "07" + "00"},
		{[]*Vector{texts(keyUUID), texts(strings.Repeat("a", 127))}, "10" + packed + "8001" + strings.Repeat("61", 127) + "00"},
	} {
		if got := hex.EncodeToString(Keys(c.columns).Bytes(0)); got != c.want {
			t.Errorf("%s: got %s, want %s", Arrays(c.columns), got, c.want)
		}
	}
}

var lowerUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func TestOnlyLowerCaseUUIDsArePacked(t *testing.T) {
	var near []string
	for at := range len(keyUUID) {
		for b := range 256 {
			near = append(near, keyUUID[:at]+string([]byte{byte(b)})+keyUUID[at+1:])
		}
	}
	keys := Keys([]*Vector{texts(near...)})
	for i, text := range near {
		want := []byte(text + "\x00")
		if lowerUUID.MatchString(text) {
			want, _ = hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		}
		if !bytes.Equal(keys.Bytes(i), want) {
			t.Fatalf("%q: got %x, want %x", text, keys.Bytes(i), want)
		}
	}
}

func TestDifferentTuplesHaveDifferentKeys(t *testing.T) {
	// The last three make a packed UUID and what follows it look like other text of a UUID's length.
	packed, filler := strings.Repeat("a", 16), strings.Repeat("x", 19)
	tail := strings.Repeat("y", 16)
	values := []string{
		"", "\x00", "a", "\x01a", "a\x00", packed[:15], packed, packed + "\x00", tail, keyUUID, strings.ToUpper(keyUUID),
		"61616161-6161-6161-6161-616161616161", packed + "\x25" + filler, filler + "\x00\x10" + tail,
	}
	seen := map[string][]string{}
	check := func(tuple ...string) {
		var columns []*Vector
		for _, value := range tuple {
			columns = append(columns, texts(value))
		}
		key := string(rune(len(tuple))) + string(Keys(columns).Bytes(0))
		if other := seen[key]; other != nil {
			t.Errorf("%q and %q have the same key", tuple, other)
		}
		seen[key] = tuple
	}
	for _, a := range values {
		check(a)
		for _, b := range values {
			check(a, b)
		}
	}
}

func TestFloatKeysFollowSQL(t *testing.T) {
	values := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Float64frombits(0x7ff8_1000_0000_0000), math.Inf(1), math.Inf(-1), 1, -1, 0x1p-149}
	wide, narrow := New(float64Type), New(float32Type)
	copy(Extend[float64](wide, len(values)), values)
	Cast(Extend[float32](narrow, len(values)), values)
	for _, v := range []*Vector{wide, narrow} {
		keys := Keys([]*Vector{v})
		for i, a := range values {
			for j, b := range values {
				if same := bytes.Equal(keys.Bytes(i), keys.Bytes(j)); same != (cmp.Compare(a, b) == 0) {
					t.Errorf("%s: %v and %v: same=%t", v.Type, a, b, same)
				}
			}
		}
	}
}

func TestAKeyWithANullIsNull(t *testing.T) {
	short := Nulls(stringType, 1) // its flags stop before its values do
	for range 3 {
		short.AppendBytes([]byte("a"))
	}
	keys := Keys([]*Vector{short, vectorOf(t, int32Type, "1, 1, null, 1")})
	for row, want := range []bool{true, false, true, false} {
		if keys.IsNull(row) != want {
			t.Errorf("row %d: null=%t", row, !want)
		}
	}
}

func TestOrderBytesSortAsTuples(t *testing.T) {
	floats := `"-Inf", -1e30, -1, -1e-40, -0.0, 0, 1e-40, 1, "+Inf", "NaN"`
	ascending := []*Vector{
		vectorOf(t, boolType, "false, true"),
		vectorOf(t, int8Type, "-128, -1, 0, 127"),
		vectorOf(t, int32Type, "-2147483648, -256, -1, 0, 1, 256"),
		vectorOf(t, int64Type, "-9223372036854775808, -1, 0, 9223372036854775807"),
		vectorOf(t, float32Type, floats),
		vectorOf(t, float64Type, floats),
		vectorOf(t, decimal(38, 0), `"-18446744073709551617", "-18446744073709551616", "-1", "0", "9223372036854775808", "18446744073709551616"`),
		texts("", "\x00", "\x00\x00", "\x00\x01", "\x00\xff", "\x01", "a", "a\x00", "ab", "\xff", "\xff\xff"),
	}
	for _, first := range ascending {
		for _, second := range ascending {
			var previous []byte
			for i := range first.Len * second.Len {
				order := second.AppendOrder(first.AppendOrder(nil, i/second.Len), i%second.Len)
				if bytes.Compare(previous, order) >= 0 {
					t.Fatalf("(%s, %s): tuple %d is not above the one before it", first.Type, second.Type, i)
				}
				previous = order
			}
		}
	}
}
