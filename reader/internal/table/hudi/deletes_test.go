package hudi

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
)

func longs(values ...int64) string {
	var data []byte
	for _, value := range values {
		data = binary.AppendVarint(data, value)
	}
	return string(data)
}

func sized(text string) string { return longs(int64(len(text))) + text }

// deleteList deletes the keys k0, k1 and so on, each with an encoded ordering value.
func deleteList(values ...string) []byte {
	list := longs(int64(len(values)))
	for i, value := range values {
		list += longs(1) + sized("k"+strconv.Itoa(i)) + []string{longs(1) + sized("partition"), longs(0)}[i%2] + value
	}
	return []byte(list + longs(0))
}

func fieldsOf(types ...arrow.DataType) (fields []arrow.Field) {
	for _, t := range types {
		fields = append(fields, column.Field("ts", t))
	}
	return fields
}

var (
	int32Type, int64Type, stringType = arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String

	dateType, microsType = arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_us
	centsType            = &arrow.Decimal128Type{Precision: 10, Scale: 2}
	millisFields         = []arrow.Field{column.Field("ts", microsType, column.MarkMillis)}
)

// wrappers pairs an encoded ordering value with the row, in JSON, that it must tie with.
var wrappers = []struct {
	value  string
	fields []arrow.Field
	row    string // "" for no ordering value
}{
	{longs(0), fieldsOf(int64Type), ""},
	{longs(2, 0), fieldsOf(int64Type), ""},
	{longs(2, 0), fieldsOf(stringType, int32Type), ""},
	{longs(12, 0), fieldsOf(stringType, int32Type), ""},
	{longs(3, 5), nil, ""},
	{longs(1) + "\x01", fieldsOf(arrow.FixedWidthTypes.Boolean), "true"},
	{longs(2, -7), fieldsOf(int32Type), "-7"},
	{longs(3, 0), fieldsOf(int64Type), "0"},
	{longs(3, 1<<40), fieldsOf(int64Type), "1099511627776"},
	{longs(4) + "\x00\x00\xc0\x3f", fieldsOf(arrow.PrimitiveTypes.Float32), "1.5"},
	{longs(5) + "\x00\x00\x00\x00\x00\x00\xf8\xbf", fieldsOf(arrow.PrimitiveTypes.Float64), "-1.5"},
	{longs(6) + sized("abc"), fieldsOf(arrow.BinaryTypes.Binary), `"YWJj"`},
	{longs(7) + sized(""), fieldsOf(stringType), `""`},
	{longs(8, 19743), fieldsOf(dateType), `"2024-01-21"`},
	{longs(2, 19743), fieldsOf(dateType), `"2024-01-21"`},
	{longs(9) + sized(string(big.NewInt(12_340_000_000_000_000).Bytes())), fieldsOf(centsType), `"12.34"`},
	{longs(9) + sized("\xfc\x72\x81\x5b\x39\x80\x00"), fieldsOf(centsType), `"-1.00"`},
	{longs(11, 1_000_001), fieldsOf(microsType), `"1970-01-01T00:00:01.000001Z"`},
	{longs(3, 1_000_001), fieldsOf(microsType), `"1970-01-01T00:00:01.000001Z"`},
	{longs(3, 1_709_168_523_456), millisFields, `"2024-02-29T01:02:03.456Z"`},
	{longs(3, 1_709_168_523_456_000), millisFields, `"2024-02-29T01:02:03.456Z"`},
	{longs(12, 1, 3, 7) + sized("x") + longs(2, 0, 12, 1, 0), fieldsOf(stringType, int32Type, dateType), `"x";0;"1970-01-02"`},
}

// orderOf returns the order of a row, given as JSON values with semicolons between them, or "" for none.
func orderOf(t *testing.T, fields []arrow.Field, values string) []byte {
	t.Helper()
	if values == "" {
		return nil
	}
	var row []*column.Vector
	for i, text := range strings.Split(values, ";") {
		a, _, err := array.FromJSON(memory.DefaultAllocator, fields[i].Type, strings.NewReader("["+text+"]"))
		if err != nil {
			t.Fatal(err)
		}
		row = append(row, column.FromArray(a))
	}
	order, _ := appendOrder(nil, row, 0, false)
	if len(order) == 0 {
		t.Fatalf("%s has no order", values)
	}
	return order
}

func TestDeleteTiesWithARowOfTheSameValue(t *testing.T) {
	for _, c := range wrappers {
		want := orderOf(t, c.fields, c.row)
		list := deleteList(c.value, c.value)
		keys, orders, err := decodeDeletes(list, orderedBy(c.fields))
		if err != nil || keys.Len != 2 || string(keys.Data) != "k0k1" || !bytes.Equal(orders.Bytes(0), want) || !bytes.Equal(orders.Bytes(1), want) {
			t.Errorf("%q: got %+v, %+v, %v, want the order %x", c.value, keys, orders, err, want)
		}
		for n := range len(list) {
			if _, _, err := decodeDeletes(list[:n], orderedBy(c.fields)); err == nil {
				t.Errorf("%q: no error when cut at %d", c.value, n)
			}
		}
	}
}

func TestIncomparableDeletesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		value  string
		fields []arrow.Field
	}{
		"int for long":           {longs(2, 5), fieldsOf(int64Type)},
		"long for int":           {longs(3, 5), fieldsOf(int32Type)},
		"text for long":          {longs(7) + sized("5"), fieldsOf(int64Type)},
		"time":                   {longs(10, 5), fieldsOf(int64Type)},
		"too fine a decimal":     {longs(9) + sized("\x01"), fieldsOf(centsType)},
		"one value for two":      {longs(3, 5), fieldsOf(int64Type, int64Type)},
		"local milliseconds":     {longs(3, 5), []arrow.Field{column.Field("ts", column.Timestamp(arrow.Microsecond, false), column.MarkMillis)}},
		"micros for nanoseconds": {longs(11, 5), fieldsOf(arrow.FixedWidthTypes.Timestamp_ns)},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := decodeDeletes(deleteList(c.value), orderedBy(c.fields))
			wantError(t, err, fault.Unsupported, "ordering")
		})
	}
}

func TestMalformedDeletes(t *testing.T) {
	for name, list := range map[string][]byte{
		"unknown wrapper": deleteList(longs(13, 1)),
		"null key":        []byte(longs(1, 0, 0, 0, 0)),
		"bytes left over": append(deleteList(longs(0)), 0),
		"huge count":      []byte(longs(math.MaxInt64, 1)),
		"least count":     []byte(longs(math.MinInt64, 1, 1)),
	} {
		if _, _, err := decodeDeletes(list, orderedBy(nil)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestRebuiltKeys(t *testing.T) {
	id, name := column.New(int64Type), column.New(stringType)
	id.AppendInt(-5)
	id.AppendNulls(1)
	name.AppendBytes([]byte("a,b"))
	name.AppendBytes(nil)
	keys, err := rebuildKey([]string{"id", "name"}, []*column.Vector{id, name})
	if err != nil || string(keys.Bytes(0)) != "id:-5,name:a,b" || string(keys.Bytes(1)) != "id:__null__,name:__empty__" {
		t.Errorf("got %+v, %v", keys, err)
	}
	_, err = rebuildKey([]string{"id"}, []*column.Vector{id})
	wantError(t, err, fault.Corrupt, "no record key")
}

func FuzzDeletes(f *testing.F) {
	for i, c := range wrappers {
		f.Add(deleteList(c.value, c.value), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, table uint8) {
		fake.LimitAllocation(t, 128<<20)
		if keys, orders, err := decodeDeletes(data, orderedBy(wrappers[int(table)%len(wrappers)].fields)); err == nil && keys.Len != orders.Len {
			t.Fatalf("%d keys, and %d orders", keys.Len, orders.Len)
		}
	})
}
