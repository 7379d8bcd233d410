package paimon

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

func typeOf(t testing.TB, name string) *dataType {
	t.Helper()
	parsed, err := parseType(name, 0)
	if err != nil || parsed.root == typeUnknown {
		t.Fatalf("%s is no type: %v", name, err)
	}
	return parsed
}

func fieldsOf(t testing.TB, types ...string) (fields []field) {
	for id, name := range types {
		fields = append(fields, field{ID: id, Name: name, Type: typeOf(t, name)})
	}
	return fields
}

func serialized(values []value, fields []field) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(fields))), encodeRow(nil, values, fields)...)
}

func TestRowsAndHashesAreJavas(t *testing.T) {
	const alice = "00000002" + "0000000000000000" + "416c696365000085" + "0100000000000000"
	if got := hex.EncodeToString(serialized([]value{{bytes: []byte("Alice")}, {number: 1}}, fieldsOf(t, "STRING", "INT"))); got != alice {
		t.Errorf("the row is %s, want %s", got, alice)
	}
	hashed := bucketing{key: fieldsOf(t, "INT")}
	for key, want := range map[int64]int64{1: 1465514398, 3: 771300025} {
		if got := hashed.hash([]value{{number: key}}, new([]byte)); got != want {
			t.Errorf("%d hashes to %d, want %d", key, got, want)
		}
	}
}

var keyTypes = []string{"TINYINT", "SMALLINT", "INT", "BIGINT", "DATE", "STRING", "BYTES", "DECIMAL(18, 2)", "DECIMAL(38, 2)", "TIMESTAMP(3)", "TIMESTAMP(9)"}

func TestRowsOfAnyWidthDecodeToWhatWasEncoded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := range 130 {
		var fields []field
		values := make([]value, width)
		for i := range values {
			fields = append(fields, fieldsOf(t, keyTypes[random.IntN(len(keyTypes))])...)
			switch kind, n := fields[i].Type, int64(random.Uint64())>>random.IntN(64); {
			case kind.isText() || kind.isBytes():
				values[i].bytes = []byte("\xff0123456789abcdefghij")[:random.IntN(20)]
			case kind.root == typeDecimal && kind.size > compactDecimal:
				values[i].decimal = decimal128.FromI64(n).Mul(decimal128.FromI64(1 << random.IntN(60)))
			case kind.root == typeDecimal:
				values[i].decimal = decimal128.FromI64(n)
			case kind.size > compactTimestamp:
				values[i] = value{number: n, nanos: random.Int32N(nanosPerMilli)}
			default:
				values[i].number = wrap(n, kind)
			}
		}
		if got, err := decodeRow(serialized(values, fields), fields); err != nil || compareRows(got, values) != 0 {
			t.Fatalf("%d fields: got %v, %v; want %v", width, got, err, values)
		}
	}
}

func TestFloatsOrderAsInJava(t *testing.T) {
	ascending := []value{{null: true}}
	for _, f := range []float64{math.Inf(-1), -2, -1, math.Copysign(0, -1), 0, 1, math.Inf(1), -math.NaN()} {
		ascending = append(ascending, value{float: f})
	}
	for i := range ascending[1:] {
		if compareValues(ascending[i], ascending[i+1]) >= 0 || compareValues(ascending[i+1], ascending[i+1]) != 0 {
			t.Errorf("%v is not below %v", ascending[i], ascending[i+1])
		}
	}
}

func TestMalformedRowsAreErrors(t *testing.T) {
	fields := fieldsOf(t, "STRING")
	whole := serialized([]value{{bytes: []byte("more than a slot")}}, fields)
	for length := range whole {
		if _, err := decodeRow(whole[:length], fields); err == nil {
			t.Errorf("the first %d bytes pass for a row", length)
		}
	}
	for at, b := range map[int]byte{3: 2, 12: 17, 16: 17, 19: inlineMark | 8} {
		changed := slices.Clone(whole)
		changed[at] = b
		if _, err := decodeRow(changed, fields); err == nil {
			t.Errorf("byte %d may be %d", at, b)
		}
	}
}

func FuzzRow(f *testing.F) {
	fields := fieldsOf(f, keyTypes...)
	f.Add(serialized(make([]value, len(fields)), fields))
	f.Fuzz(func(t *testing.T, data []byte) {
		values, err := decodeRow(data, fields)
		if err != nil || slices.ContainsFunc(values, func(x value) bool { return x.null }) {
			return
		}
		if again, err := decodeRow(serialized(values, fields), fields); err != nil || compareRows(again, values) != 0 {
			t.Errorf("%v comes back as %v, %v", values, again, err)
		}
	})
}
