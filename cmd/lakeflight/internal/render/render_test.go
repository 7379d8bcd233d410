package render

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

var (
	text    = arrow.BinaryTypes.String
	integer = arrow.PrimitiveTypes.Int64
	double  = arrow.PrimitiveTypes.Float64
	formats = []Format{Table, CSV, JSON, Arrow, Parquet}
)

func field(name string, dataType arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dataType, Nullable: true}
}

func batchOf(t testing.TB, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	return batch
}

func oneColumn(values arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field("v", values.DataType())}, nil), []arrow.Array{values}, -1)
}

func write(w io.Writer, format Format, options Options, batches ...arrow.RecordBatch) error {
	writer, err := New(w, format, batches[0].Schema(), options)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if err := writer.Write(batch); err != nil {
			return err
		}
	}
	return writer.Close()
}

func rendered(t *testing.T, format Format, options Options, batches ...arrow.RecordBatch) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, format, options, batches...); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var values = []struct {
	dataType         arrow.DataType
	input, csv, json string
}{
	{text, `null`, ``, `null`},
	{text, `""`, `""`, `""`},
	{text, `"007"`, `007`, `"007"`},
	{text, `"=1+1"`, `=1+1`, `"=1+1"`},
	{text, `" a"`, `" a"`, `" a"`},
	{text, `"a,\"b\"\r\n"`, "\"a,\"\"b\"\"\r\n\"", `"a,\"b\"\r\n"`},
	{text, `"<é\u001b\\世>"`, "<é\x1b\\世>", `"<é\u001b\\世>"`},
	{arrow.BinaryTypes.Binary, `"AP8="`, `00ff`, `"00ff"`},
	{arrow.BinaryTypes.Binary, `""`, `""`, `""`},
	{arrow.FixedWidthTypes.Boolean, `true`, `true`, `true`},
	{arrow.PrimitiveTypes.Int8, `-128`, `-128`, `-128`},
	{arrow.PrimitiveTypes.Int16, `300`, `300`, `300`},
	{arrow.PrimitiveTypes.Int32, `70000`, `70000`, `70000`},
	{integer, `9007199254740993`, `9007199254740993`, `9007199254740993`},
	{arrow.PrimitiveTypes.Float32, `0.1`, `0.1`, `0.1`},
	{double, `12`, `12.0`, `12.0`},
	{double, `1e300`, `1e+300`, `1e+300`},
	{double, `"NaN"`, `NaN`, `"NaN"`},
	{double, `"-Inf"`, `-Infinity`, `"-Infinity"`},
	{&arrow.Decimal128Type{Precision: 10, Scale: 2}, `"12.50"`, `12.50`, `12.50`},
	{&arrow.Decimal128Type{Precision: 10, Scale: 3}, `"-0.005"`, `-0.005`, `-0.005`},
	{&arrow.Decimal128Type{Precision: 10, Scale: 2}, `"0"`, `0.00`, `0.00`},
	{&arrow.Decimal128Type{Precision: 20}, `"9223372036854775808"`, `9223372036854775808`, `9223372036854775808`},
	{&arrow.Decimal128Type{Precision: 38, Scale: 10}, `"-9999999999999999999999999999.9999999999"`,
		`-9999999999999999999999999999.9999999999`, `-9999999999999999999999999999.9999999999`},
	{arrow.FixedWidthTypes.Date32, `-719162`, `0001-01-01`, `"0001-01-01"`},
	{arrow.FixedWidthTypes.Time64us, `86399999999`, `23:59:59.999999`, `"23:59:59.999999"`},
	{arrow.FixedWidthTypes.Timestamp_us, `253402300799999999`, `9999-12-31T23:59:59.999999Z`, `"9999-12-31T23:59:59.999999Z"`},
	{&arrow.TimestampType{Unit: arrow.Microsecond}, `-1`, `1969-12-31T23:59:59.999999`, `"1969-12-31T23:59:59.999999"`},
	{&arrow.TimestampType{Unit: arrow.Nanosecond}, `1`, `1970-01-01T00:00:00.000000001`, `"1970-01-01T00:00:00.000000001"`},
	{arrow.Null, `null`, ``, `null`},
	{arrow.ListOf(integer), `[]`, `[]`, `[]`},
	{arrow.ListOf(arrow.ListOf(double)), `[[1, null], null, ["NaN"]]`, `"[[1.0,null],null,[""NaN""]]"`, `[[1.0,null],null,["NaN"]]`},
	{arrow.MapOf(integer, text), `[{"key": 1, "value": "a"}, {"key": 2, "value": null}]`, `"{""1"":""a"",""2"":null}"`, `{"1":"a","2":null}`},
	{arrow.StructOf(field("a\"", text), field("b", arrow.ListOf(text))), `{"a\"": null, "b": ["x"]}`,
		`"{""a\"""":null,""b"":[""x""]}"`, `{"a\"":null,"b":["x"]}`},
}

func TestValuesAreSpelledExactly(t *testing.T) {
	for _, v := range values {
		// The value is in the second row of a slice, so that offsets count.
		batch := batchOf(t, fmt.Sprintf(`[{"v": %[1]s}, {"v": null}, {"v": %[1]s}]`, v.input), field("v", v.dataType)).NewSlice(1, 3)
		if got, want := rendered(t, CSV, Options{}, batch), "v\n\n"+v.csv+"\n"; got != want {
			t.Errorf("%s %s as csv: got %q, want %q", v.dataType, v.input, got, want)
		}
		if got, want := rendered(t, JSON, Options{}, batch), "{\"v\":null}\n{\"v\":"+v.json+"}\n"; got != want {
			t.Errorf("%s %s as json: got %q, want %q", v.dataType, v.input, got, want)
		}
	}
}

func TestBinaryFormatsKeepEveryValue(t *testing.T) {
	for _, v := range values {
		batch := batchOf(t, fmt.Sprintf(`[{"v": %s}, {"v": null}]`, v.input), field("v", v.dataType))
		want := rendered(t, JSON, Options{}, batch, batch)

		stream, err := ipc.NewReader(strings.NewReader(rendered(t, Arrow, Options{}, batch, batch)))
		if err != nil {
			t.Fatal(err)
		}
		file := strings.NewReader(rendered(t, Parquet, Options{}, batch, batch))
		table, err := pqarrow.ReadTable(context.Background(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		if err != nil {
			t.Fatal(err)
		}
		for format, reader := range map[Format]array.RecordReader{Arrow: stream, Parquet: array.NewTableReader(table, 0)} {
			got := ""
			for reader.Next() {
				got += rendered(t, JSON, Options{}, reader.RecordBatch())
			}
			if got != want {
				t.Errorf("%s %s through %s: got %q, want %q", v.dataType, v.input, format, got, want)
			}
		}
	}
}

func TestTableAlignsAndEscapes(t *testing.T) {
	batch := batchOf(t, `[{"name": "世界", "n": 7, "note": "a\tb\u001b[2J\u202e"}, {"name": null, "n": -1200, "note": "C:\\é"}]`,
		field("name", text), field("n", integer), field("note", text))
	want := `
name      n  note
----  -----  -----------------
世界      7  a\tb\x1b[2J\u202e
NULL  -1200  C:\é
`[1:]
	if got := rendered(t, Table, Options{Width: 30}, batch); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	want = `
-- row 1 --
name  世界
n     7
note  a\tb\x1b[2J\u202e
-- row 2 --
name  NULL
n     -1200
note  C:\é
`[1:]
	if got := rendered(t, Table, Options{Width: 29}, batch); got != want {
		t.Errorf("too wide: got\n%swant\n%s", got, want)
	}
}

func TestTableStreamsAfterItsSample(t *testing.T) {
	batch := batchOf(t, `[`+strings.Repeat(`{"v": 1},`, sampleRows)+`{"v": 123456}]`, field("v", integer))
	var out strings.Builder
	writer, _ := New(&out, Table, batch.Schema(), Options{})
	if err := writer.Write(batch); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); strings.Count(got, "\n") != sampleRows+3 || !strings.HasSuffix(got, "1\n123456\n") {
		t.Errorf("before Close, the output has %d lines", strings.Count(got, "\n"))
	}
}

func TestSpread(t *testing.T) {
	batch := batchOf(t, `[{"key": 1, "row": {"key": "k", "fare": 2.5}}, {"key": 2, "row": null}]`,
		field("key", integer), field("row", arrow.StructOf(field("key", text), field("fare", double))))
	for format, want := range map[Format]string{
		CSV:  "key,row.key,fare\n1,k,2.5\n2,,\n",
		JSON: `{"key":1,"row":{"key":"k","fare":2.5}}` + "\n" + `{"key":2,"row":null}` + "\n",
	} {
		if got := rendered(t, format, Options{Spread: "row"}, batch); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func TestNoRowsStillGiveTheSchema(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{field("a,b", text)}, nil)
	for format, want := range map[Format]string{Table: "a,b\n---\n", CSV: "\"a,b\"\n", Arrow: "a,b", Parquet: "a,b"} {
		var out strings.Builder
		writer, err := New(&out, format, schema, Options{Width: 1})
		if err == nil {
			err = writer.Close()
		}
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %q, %v", format, out.String(), err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space") }

func TestWriteErrorsAreReported(t *testing.T) {
	for _, rows := range []int{1, 100_000} {
		batch := benchmarkBatch(rows)
		for _, format := range formats {
			if write(fullDisk{}, format, Options{}, batch) == nil {
				t.Errorf("%s of %d rows: no error", format, rows)
			}
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a,\"b\"\n\x00\xff\u2028é")
	f.Fuzz(func(t *testing.T, s string) {
		b := array.NewStringBuilder(memory.DefaultAllocator)
		b.Append(s)
		batch := oneColumn(b.NewArray())

		var object struct{ V string }
		line := rendered(t, JSON, Options{}, batch)
		if err := json.Unmarshal([]byte(line), &object); err != nil || !utf8.ValidString(line) || utf8.ValidString(s) && object.V != s {
			t.Errorf("json gave %q, %v", line, err)
		}
		records, err := csv.NewReader(strings.NewReader(rendered(t, CSV, Options{}, batch))).ReadAll()
		if err != nil || len(records) != 2 || records[1][0] != strings.ReplaceAll(s, "\r\n", "\n") {
			t.Errorf("csv gave %q, %v", records, err)
		}
		table := []byte(rendered(t, Table, Options{}, batch))
		if bytes.Count(table, []byte("\n")) != 3 || bytes.ContainsAny(table, "\x1b\r\u009b") || !utf8.Valid(table) {
			t.Errorf("table gave %q", table)
		}
	})
}

func benchmarkBatch(rows int) arrow.RecordBatch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		field("id", text), field("n", integer), field("fare", double), field("at", arrow.FixedWidthTypes.Timestamp_us),
	}, nil))
	for i := range rows {
		b.Field(0).(*array.StringBuilder).Append(fmt.Sprintf("%036x", i))
		b.Field(1).(*array.Int64Builder).Append(int64(i))
		b.Field(2).(*array.Float64Builder).Append(math.Sqrt(float64(i)))
		b.Field(3).(*array.TimestampBuilder).Append(arrow.Timestamp(1.7e15 + i))
	}
	return b.NewRecordBatch()
}

func BenchmarkWrite(b *testing.B) {
	const rows = 1 << 16
	batch := benchmarkBatch(rows)
	for _, format := range formats {
		b.Run(string(format), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := write(io.Discard, format, Options{}, batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
