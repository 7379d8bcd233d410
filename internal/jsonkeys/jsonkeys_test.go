package jsonkeys

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/textual"
)

func of(t arrow.DataType, marks ...string) arrow.Field { return column.Field("k", t, marks...) }

var (
	text, integer = of(arrow.BinaryTypes.String), of(arrow.PrimitiveTypes.Int64)
	blob, uuid    = of(arrow.BinaryTypes.Binary), of(arrow.BinaryTypes.Binary, column.MarkUUID)
	money, serial = of(&arrow.Decimal128Type{Precision: 38, Scale: 2}), of(&arrow.Decimal128Type{Precision: 38})
	local, zoned  = of(column.Timestamp(arrow.Microsecond, false)), of(column.Timestamp(arrow.Nanosecond, true))
	boolean, date = of(arrow.FixedWidthTypes.Boolean), of(arrow.FixedWidthTypes.Date32)
	double        = of(arrow.PrimitiveTypes.Float64)
)

var conversions = []struct {
	field      arrow.Field
	keys, want string
}{
	{text, `["", "a\u00e9\n", null, ["b"], "\ud83d\ude00"]`, `"" "aé\n" null "b" "😀"`},
	{integer, `[9007199254740993, -9223372036854775808, 9223372036854775808, 7.0, 7.5, 1e3, -0]`, `9007199254740993 -9223372036854775808 null 7 null 1000 0`},
	{of(arrow.PrimitiveTypes.Int8), `[127, 128, -128, -129, 383]`, `127 null -128 null null`},
	{money, `[123456789012345678901234567890123456.78, -0.1, 0.001, 5, 1.5e2]`, `123456789012345678901234567890123456.78 -0.10 null 5.00 150.00`},
	{serial, `[99999999999999999999999999999999999999, 100000000000000000000000000000000000000]`, `99999999999999999999999999999999999999 null`},
	{of(arrow.PrimitiveTypes.Float32), `[0.1, 3, 1e39, "NaN", "-Infinity"]`, `0.1 3.0 null "NaN" "-Infinity"`},
	{double, `[0.1, 1e300, 1e999, "Infinity"]`, `0.1 1e+300 null "Infinity"`},
	{boolean, `[true, false, null]`, `true false null`},
	{blob, `["00FF", "", "61"]`, `"00ff" "" "61"`},
	{uuid, `["123E4567E89B12D3A456426614174000"]`, `"123e4567-e89b-12d3-a456-426614174000"`},
	{date, `["2024-02-29", "2024-02-29T00:00:00", "2024-02-29 00:00:01"]`, `"2024-02-29" "2024-02-29" null`},
	{of(arrow.FixedWidthTypes.Time64us), `["23:59:59.5", "00:00:00.0000001"]`, `"23:59:59.5" null`},
	{local, `["1969-12-31T23:59:59.999999", "2024-01-01"]`, `"1969-12-31T23:59:59.999999" "2024-01-01T00:00:00"`},
	{zoned, `["2024-01-01T01:00:00.000000001+01:00", "9999-01-01T00:00:00Z"]`, `"2024-01-01T00:00:00.000000001Z" null`},
}

func TestKeysBecomeValuesOfTheirColumn(t *testing.T) {
	for _, c := range conversions {
		values, err := Values([]byte(c.keys), []arrow.Field{c.field})
		expect.NoError(t, err)
		var got []string
		for row := range values[0].Len {
			got = append(got, string(textual.Of(c.field).AppendJSON(nil, values[0], row, nil)))
		}
		expect.Equal(t, c.keys, strings.Join(got, " "), c.want)
	}
}

func TestKeysInDoubtAreRefused(t *testing.T) {
	for _, c := range []struct {
		on            []arrow.Field
		keys, mention string
	}{
		{[]arrow.Field{text}, `["a", 1]`, `key 1: 1 for column "k": a number cannot search`},
		{[]arrow.Field{text}, `[{"k": "a"}]`, "an object cannot"},
		{[]arrow.Field{text}, `[["a", "b"]]`, "one value for each"},
		{[]arrow.Field{integer}, `["1"]`, "a string cannot"},
		{[]arrow.Field{integer}, `[true]`, "a boolean cannot"},
		{[]arrow.Field{integer}, `[9007199254740992.0]`, "2^53"},
		{[]arrow.Field{integer}, `[-1.152921504606847e+18]`, "2^53"},
		{[]arrow.Field{serial}, `[9007199254740992.0]`, "2^53"},
		{[]arrow.Field{money}, `[1e16]`, "2^53"},
		{[]arrow.Field{money}, `["1.50"]`, "a string cannot"},
		{[]arrow.Field{double}, `["1.5"]`, "cannot compare"},
		{[]arrow.Field{boolean}, `[1]`, "a number cannot"},
		{[]arrow.Field{blob}, `["abc"]`, "hexadecimal"},
		{[]arrow.Field{blob}, `["no"]`, "hexadecimal"},
		{[]arrow.Field{uuid}, `["123e"]`, "UUID"},
		{[]arrow.Field{date}, `["2023-02-29"]`, "2023-02-29"},
		{[]arrow.Field{date}, `[19000]`, "a number cannot"},
		{[]arrow.Field{local}, `["2024-01-01T00:00:00Z"]`, "zone"},
		{[]arrow.Field{text, integer}, `[["a", 1], "a"]`, "key 1: it must be a list"},
		{[]arrow.Field{text, integer}, `[["a"]]`, "one value for each"},
		{[]arrow.Field{text, integer}, `[["a", [1]]]`, "a list cannot"},
	} {
		_, err := Values([]byte(c.keys), c.on)
		expect.Error(t, err, fault.Invalid, c.mention)
	}
}

func parse(body string) (requests []Request, err error) {
	if IsList([]byte(body)) {
		if err := Check([]byte(body)); err != nil {
			return nil, err
		}
	}
	for request, err := range Each([]byte(body)) {
		if err != nil {
			return nil, err
		}
		requests = append(requests, Request{[]byte(string(request.Fields)), request.Keys})
	}
	return requests, nil
}

var badBodies = map[string]string{
	``: "not JSON", `{"keys": [1,]}`: "at byte", `[{"keys": []}`: "not JSON", `{} {}`: "text after", `[] x`: "text after",
	`"t"`: "JSON object", `[{}, null]`: "JSON object", `{"keys": "a"}`: "must be a list", `{"keys": null}`: "must be a list",
	`{"keys": [], "KEYS": []}`: "twice", `{"table": "a", "table": "b"}`: "duplicate",
	"{\"keys\": [\"\xff\"]}": "UTF-8", `{"keys": ["\ud800"]}`: "surrogate", strings.Repeat("[", 100_000): "depth",
}

func TestBadBodiesAreRefused(t *testing.T) {
	for body, mention := range badBodies {
		_, err := parse(body)
		expect.Error(t, err, fault.Invalid, mention)
	}
}

// FuzzBody checks that what is accepted is JSON, that it is taken apart without loss, and that each key gives one value.
func FuzzBody(f *testing.F) {
	for _, c := range conversions {
		f.Add(`{"table": "t", "keys": ` + c.keys + ` , "on": ["k"]}`)
	}
	for body := range badBodies {
		f.Add(body[:min(len(body), 100)])
	}
	f.Add(` [{"\u006beys": [["a", 1]], "options": {"keys": "x"}}, {"keys": []}, {}]`)
	f.Fuzz(func(t *testing.T, body string) {
		requests, err := parse(body)
		if err != nil {
			expect.Error(t, err, fault.Invalid)
			return
		}
		if !IsList([]byte(body)) {
			body = "[" + body + "]"
		}
		var want []map[string]json.RawMessage
		expect.NoError(t, json.Unmarshal([]byte(body), &want))
		expect.Equal(t, "requests", len(requests), len(want))
		for i, request := range requests {
			var fields map[string]json.RawMessage
			var keys []json.RawMessage
			expect.NoError(t, json.Unmarshal(request.Fields, &fields))
			maps.DeleteFunc(want[i], func(name string, value json.RawMessage) bool {
				return strings.EqualFold(name, "keys") && string(value) == string(request.Keys) && json.Unmarshal(value, &keys) == nil
			})
			if !reflect.DeepEqual(fields, want[i]) {
				t.Errorf("got the fields %s and the keys %s", request.Fields, request.Keys)
			}
			for _, c := range conversions {
				checkOneValueEach(t, request.Keys, len(keys), c.field)
				checkOneValueEach(t, request.Keys, len(keys), text, c.field)
			}
		}
	})
}

func checkOneValueEach(t *testing.T, keys []byte, count int, on ...arrow.Field) {
	values, err := Values(keys, on)
	if err != nil {
		expect.Error(t, err, fault.Invalid)
	}
	for _, v := range values {
		expect.Equal(t, "values", v.Array().Len(), count)
	}
}
