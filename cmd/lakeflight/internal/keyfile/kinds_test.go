package keyfile

import (
	"bytes"
	"compress/gzip"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/xuri/excelize/v2"
)

// example is a file, and its keys with "|" between them, or "!" and part of its error.
type example struct {
	name, content string
	options       Options
	on            []arrow.Field
	want          string
}

func (e example) check(t *testing.T) {
	t.Helper()
	got, err := collect(Open(e.name, strings.NewReader(e.content), e.on, e.options))
	if words, fails := strings.CutPrefix(e.want, "!"); fails && (err == nil || !strings.Contains(err.Error(), words)) ||
		!fails && (err != nil || strings.Join(got, "|") != e.want) {
		t.Errorf("%s, %.80q: got %q, %v; want %s", e.name, e.content, got, err, e.want)
	}
}

func on(fields ...arrow.Field) []arrow.Field { return fields }

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

var jsonExamples = []example{
	{content: "{\"id\":\"a\"}\n{\"id\":\" b\"}\n", on: on(id), want: "a| b"},
	{content: "\ufeff{\"n\":1,\"ID\":\"a\",\"x\":[1]}\r\n\r\n{\"id\":\"b\",\"n\":null}", on: on(id), want: "a|b"},
	{content: ` ["a", "b", null, 7]`, on: on(id), want: "a|b|7"},
	{content: "[\n {\"n\": 1, \"id\": \"a\"},\n [\"b\", 2]\n]\n[]", on: on(id, number), want: "a/1|b/2"},
	{content: "9007199254740993\n\"8\"\n", on: on(number), want: "9007199254740993|8"},
	{content: `{"other":"a"}{"other":"b"}`, on: on(id), want: "a|b"},
	{content: "", on: on(id), want: ""},
	{content: `{"other":"a"}{"other":"b","id":"c"}`, on: on(id), want: `!key 2: the first object has "other"`},
	{content: `{"id":"a"}{"other":"b"}`, on: on(id), want: `!key 2: no column "id"`},
	{content: `{"id":["a"]}`, on: on(id), want: "!not a single value"},
	{content: `["a", 1]`, on: on(id, number), want: "!the key has 2 columns"},
	{content: `["a", "b"`, on: on(id), want: "!key 3: cannot read this as JSON"},
	{content: `["a",`, on: on(id), want: "!key 2: cannot read this as JSON"},
	{content: `["a"]]`, on: on(id), want: "!cannot read this as JSON"},
	{content: `{"id":"a"}{"id":`, on: on(id), want: "!key 2: cannot read this as JSON"},
	{content: "\"Jos\xe9\"", on: on(id), want: "!not UTF-8"},
}

func TestJSON(t *testing.T) {
	for _, e := range jsonExamples {
		e.name = "keys.jsonl"
		e.check(t)
	}
}

func FuzzJSON(f *testing.F) {
	for _, e := range jsonExamples {
		f.Add(e.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for _, columns := range [][]arrow.Field{on(id), on(id, number)} {
			plain, err := collect(Open("k.json", strings.NewReader(content), columns, Options{}))
			again, errAgain := collect(Open("k.json.gz", strings.NewReader(gzipped(content)), columns, Options{}))
			if !slices.Equal(plain, again) || (err == nil) != (errAgain == nil) {
				t.Errorf("got %q, %v, and compressed %q, %v", plain, err, again, errAgain)
			}
		}
	})
}

func TestTheNameOrAnOptionChoosesTheKind(t *testing.T) {
	whole := gzipped("id\na\nb\n")
	for _, e := range []example{
		{name: "K.CSV.GZ", content: whole, want: "a|b"},
		{name: "k.gz", content: whole, want: "a|b"},
		{name: "k.json.gz", content: gzipped(`["a"]`), want: "a"},
		{name: "k.gz", content: whole[:len(whole)-6], want: "!unexpected EOF"},
		{name: "k.gz", content: "id\na\nb\nc\nd\ne\n", want: "!cannot decompress"},
		{name: "standard input", content: gzipped(`["a"]`), options: Options{Format: "json.gz"}, want: "a"},
		{name: "k.json", content: "[a]\n", options: Options{Format: "csv"}, want: "[a]"},
		{name: "k.csv", content: "a\n", options: Options{Sheet: "s"}, want: "!for an .xlsx file"},
	} {
		e.on = on(id)
		e.check(t)
	}
}

func TestLinesAboveTheHeader(t *testing.T) {
	expect(t, "Orders\n\nn\n1\n2\n", []string{"1", "2"}, number)
	expectError(t, "1\nn\n2\n", `line 2: "n" is not an integer`, number)
	expect(t, "a\nid\nb\n", []string{"a", "id", "b"}, id)
}

func TestDecimalMarks(t *testing.T) {
	price, ratio := on(arrow.Field{Name: "v", Type: money}), on(arrow.Field{Name: "v", Type: arrow.PrimitiveTypes.Float64})
	point, comma := Options{DecimalMark: "."}, Options{DecimalMark: ","}
	for _, e := range []example{
		{content: "v;x\n1.000;a\n", on: price, want: `!line 2: "1.000" may be 1 or 1000`},
		{content: "v;x\n-12.500;a\n", on: ratio, want: "!may be -12.5 or -12500"},
		{content: "v\n1.000\n", on: price, want: "!may be 1 or 1000"},
		{content: "v;x\n12,5;a\n", on: price, want: "!--keys-decimal-mark"},
		{content: "v,x\n1.000,a\n", on: price, want: "1"},
		{content: "v\n1.125\n", on: ratio, want: "1.125"},
		{content: "v;x\n0.125;a\n1.5;b\n", on: ratio, want: "0.125|1.5"},
		{content: "v;x\n1.000;a\n1,250.5;b\n", options: point, on: price, want: "1|1250.5"},
		{content: "v;x\n1.000;a\n1.250,5;b\n", options: comma, on: price, want: "1000|1250.5"},
		{content: "n\n1.234.567\n", options: comma, on: on(number), want: "1234567"},
		{content: "v\n1.5\n", options: comma, on: price, want: "!not a number with the decimal mark"},
		{content: "id;x\n1.000;a\n", options: comma, on: on(id), want: "1.000"},
	} {
		e.check(t)
	}
}

func TestParquetColumnsAreMatchedByName(t *testing.T) {
	named := func(names ...string) (fields []arrow.Field) {
		for _, name := range names {
			fields = append(fields, arrow.Field{Name: name, Type: number.Type})
		}
		return fields
	}
	content := parquetOf(t, `[{"DST": 2, "SRC": 1}]`, named("DST", "SRC")...)
	expect(t, content, []string{"1/2"}, named("src", "dst")...)
	expect(t, content, []string{"2/1"}, named("a", "b")...)
	expectError(t, content, `no column "b"`, named("src", "b")...)
	expectError(t, content, `column "SRC" fits both`, named("src", "Src")...)
}

// formatted is a cell with a number format.
type formatted struct {
	value  any
	format string
}

// workbookOf makes sheets named s0, s1 and so on.
func workbookOf(t *testing.T, sheets ...[][]any) string {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	defer book.Close()
	for i, rows := range sheets {
		name := "s" + strconv.Itoa(i)
		_, err := book.NewSheet(name)
		must(err)
		for r, row := range rows {
			for c, value := range row {
				cell, _ := excelize.CoordinatesToCellName(c+1, r+1)
				if f, ok := value.(formatted); ok {
					style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &f.format})
					must(err)
					must(book.SetCellStyle(name, cell, cell, style))
					value = f.value
				}
				must(book.SetCellValue(name, cell, value))
			}
		}
	}
	out, err := book.WriteToBuffer()
	must(err)
	return out.String()
}

func TestWorkbooks(t *testing.T) {
	typed := func(dataType arrow.DataType) []arrow.Field { return on(arrow.Field{Name: "v", Type: dataType}) }
	lone := func(values ...any) string {
		var rows [][]any
		for _, value := range values {
			rows = append(rows, []any{nil, value})
		}
		return workbookOf(t, rows)
	}
	table := [][]any{{"Orders"}, {}, {"N", "note", " id"}, {1, "x", "007"}, {}, {2, nil, 123456789012}, {3, "no key"}}
	moment := time.Date(2024, 3, 4, 23, 59, 59, 250e6, time.UTC)
	for _, e := range []example{
		{content: workbookOf(t, table), on: on(id, number), want: "007/1|123456789012/2"},
		{content: workbookOf(t, [][]any{{"Notes"}}, table), on: on(number), want: "1|2|3"},
		{content: workbookOf(t, table, table), on: on(number), want: "!name one with --keys-sheet"},
		{content: workbookOf(t, table, [][]any{{9}}), options: Options{Sheet: "S1"}, on: on(number), want: "9"},
		{content: workbookOf(t, table), options: Options{Sheet: "s"}, on: on(number), want: `!no sheet "s"`},
		{content: workbookOf(t, table), on: typed(id.Type), want: "!needs a header"},
		{content: lone(formatted{7, "000"}, "a "), on: on(id), want: "007|a "},
		{content: lone(formatted{1.5, "0"}), on: on(id), want: `!holds 1.5 and shows "2"`},
		{content: lone(formatted{1234.5, "#,##0"}, 12.499999999999998), on: typed(money), want: "1234.5|12.5"},
		{content: lone(1234567890123450.0), on: on(number), want: "!row 1: cell B1 is a number of more than 15 digits"},
		{content: lone("1234567890123456789"), on: on(number), want: "1234567890123456789"},
		{content: lone(true, false), on: typed(arrow.FixedWidthTypes.Boolean), want: "true|false"},
		{content: lone(moment.Truncate(24*time.Hour), "2024-12-31"), on: typed(arrow.FixedWidthTypes.Date32), want: "2024-03-04|2024-12-31"},
		{content: lone(moment), on: typed(arrow.FixedWidthTypes.Date32), want: `!"2024-03-04T23:59:59.25" has a time of day`},
		{content: "id\na\n", on: on(id), want: "!cannot read this as an .xlsx workbook"},
	} {
		e.name = "keys.xlsx"
		e.check(t)
	}
}
