package keyfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/text/encoding/unicode"

	"github.com/lakeflight/lakeflight/cmd/lakeflight/internal/render"
)

var (
	id     = arrow.Field{Name: "id", Type: arrow.BinaryTypes.String}
	number = arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64}
)

// collect returns each key as its values with "/" between them.
func collect(keys *Keys, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	defer keys.Release()
	var all []string
	for keys.Next() {
		batch := keys.RecordBatch()
		for row := range int(batch.NumRows()) {
			var values []string
			for _, column := range batch.Columns() {
				values = append(values, strings.Clone(column.ValueStr(row)))
			}
			all = append(all, strings.Join(values, "/"))
		}
	}
	return all, keys.Err()
}

func read(content string, on ...arrow.Field) ([]string, error) {
	return collect(Open("keys", strings.NewReader(content), on, Options{}))
}

func expect(t *testing.T, content string, want []string, on ...arrow.Field) {
	t.Helper()
	if got, err := read(content, on...); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q: got %q, %v; want %q", content, got, err, want)
	}
}

func expectError(t *testing.T, content, want string, on ...arrow.Field) {
	t.Helper()
	if got, err := read(content, on...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.100q: got %.100q, %v; want an error with %q", content, got, err, want)
	}
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

var sameKeys = []string{
	"007\né\n",
	"007\né",
	"\n\n007\n \n\né\n\n",
	"\"007\"\n\"é\"\n",
	"id\n007\né\n",
	"\"ID\"\n007\né\n",
	"id,\n007,\n,\né,\n",
	"id,fare\n007,1\né,2\n",
	"fare,id\n1,007,,\n2,é\n",
	"Fare;Id\n1,5;007\n2,5;é\n",
	"fare\tid\n\t007\n2\té\n",
	"fare|id\n1|007\n2|é\n",
	"sep=;\nfare, net;id\n1;007\n2;é\n",
	"sep=:\nfare:id\n1:007\n2:é\n",
	"sep=,\n007\né\n",
	"fare, id\n1, 007\n2, \"é\" \n",
	"\"note\";\"id\"\n\"a;\"\"b\"\"\n\nc\";\"007\"\n\"\";\"é\"\n",
	"ID,id\nx,007\ny,é\n",
	"Trips to look up\n\nid,fare\n007,1\né,2\n",
	"Trips;;\nAs of;Monday;\n;;\nfare;id;note\n1;007;\n2;é;\n",
	"note,id\n5\" nail,007\n,é\n",
}

func TestFilesReadTheSameHoweverSaved(t *testing.T) {
	for _, content := range sameKeys {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			text := strings.ReplaceAll(content, "\n", end)
			for _, saved := range []string{
				text, "\ufeff" + text, utf16(text, unicode.LittleEndian, unicode.UseBOM), utf16(text, unicode.BigEndian, unicode.UseBOM),
			} {
				expect(t, saved, []string{"007", "é"}, id)
			}
		}
	}
}

func TestKeysKeepTheirText(t *testing.T) {
	for content, want := range map[string][]string{
		"":                            nil,
		"id\n":                        nil,
		"id\nid\n":                    {"id"},
		"id\na:1,b:2\nc;d\n":          {"a:1,b:2", "c;d"},
		"a\nLee, Ann\nb\n":            {"a", "Lee, Ann", "b"},
		"\"a,b\"\n\"c,d\"\n":          {"a,b", "c,d"},
		"\" a \"\n\"\"\n\"b\r\nc\"":   {" a ", "", "b\r\nc"},
		"NULL\n#1\n5\"\n":             {"NULL", "#1", "5\""},
		"PAR1\nPAR2\n":                {"PAR1", "PAR2"},
		"sep=t\n":                     {"sep=t"},
		"a\n\ufeffb\n":                {"a", "b"},
		"id,note\n,x\n\"\",y\nb,\xe9": {"", "b"},
	} {
		expect(t, content, want, id)
	}
}

func TestSeveralColumns(t *testing.T) {
	expect(t, "N;note;ID\n1;x;007\n 2 ;y;a,b\n", []string{"007/1", "a,b/2"}, id, number)
	expectError(t, "a,1\n", `line 1: no column "id"`, id, number)
	expectError(t, "id;m\na;1\n", `line 1: no column "n"; the nearest is "m"`, id, number)
	expectError(t, "", "needs a header", id, number)
	expectError(t, "id,n\na,1\nb,x\n", `keys: line 3: column "n": "x" is not an integer`, id, number)
}

func TestAmbiguousFilesNameTheCause(t *testing.T) {
	for _, c := range [][2]string{
		{"ids,fare\na,1\n", `line 1: no column "id"; the nearest is "ids"`},
		{"a;1\nb;2\n", `The lines hold ';'`},
		{"id,fare,id\n", `line 1: two columns are named "id"`},
		{"Id,ID\n", `two columns are named "id"`},
		{"id,a;id\n", `can be split at ',' or at ';'`},
		{"b,2\n\nid,fare\na,1\n", "line 3 looks like the header"},
		{"note,id\nLee, Ann,a\n", "line 2: the header has 2 fields but this line has 3"},
		{"id,fare\na,1\nb;2\n", "line 3: the header has 2 fields but this line has 1"},
		{"a\r\n\r\nb \r\n", `line 3: "b " starts or ends with a space`},
		{"a\u00a0\n", "starts or ends with a space"},
		{"a\n\"b\nc\n", "line 2: a quote is never closed"},
		{"\"a\"b\n", `line 1: "b" follows a closing quote`},
		{"a\nJos\xe9\n", `line 2: "Jos\xe9" is not UTF-8`},
		{utf16("a\n", unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16 without a byte-order mark"},
		{"PK\x03\x04\x14\x00", "--keys-format"},
		{"\x1f\x8b\x08\x00", "--keys-format"},
		{"PAR1\x15\x04", "cannot read this Parquet file"},
		{strings.Repeat("a", maxRecordBytes+1), "line 1 is longer than 16 MiB"},
	} {
		expectError(t, c[0], c[1], id)
	}
}

func TestFailedReadIsAnError(t *testing.T) {
	broken := errors.New("broken")
	for _, lines := range []int{0, 1000, headBytes} {
		content := strings.NewReader(strings.Repeat("a\n", lines) + "cut")
		keys, err := collect(Open("keys", io.MultiReader(content, iotest.ErrReader(broken)), []arrow.Field{id}, Options{}))
		if !errors.Is(err, broken) || slices.Contains(keys, "cut") {
			t.Errorf("after %d lines: got %v", lines, err)
		}
	}
}

func TestLongFilesStreamInBatches(t *testing.T) {
	var lines []byte
	for n := range int64(batchKeys + batchKeys/4) {
		lines = append(strconv.AppendInt(lines, n, 10), "\r\n"...)
	}
	content := bytes.NewReader(append(lines, "7\n"...)) // a key of the first batch is not sent again
	keys, err := Open("keys", content, []arrow.Field{number}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer keys.Release()
	if !keys.Next() || keys.RecordBatch().NumRows() != batchKeys || content.Len() == 0 {
		t.Fatalf("the first batch is not a full one from part of the file: %v", keys.Err())
	}
	if !keys.Next() || keys.RecordBatch().NumRows() != batchKeys/4 || keys.Next() || keys.Err() != nil {
		t.Errorf("the second batch is not the rest: %v", keys.Err())
	}
}

func encode(t *testing.T, format render.Format, batch arrow.RecordBatch) string {
	t.Helper()
	var out bytes.Buffer
	writer, err := render.New(&out, format, batch.Schema(), render.Options{})
	if err == nil {
		err = errors.Join(writer.Write(batch), writer.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func parquetOf(t *testing.T, rows string, fields ...arrow.Field) string {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	return encode(t, render.Parquet, batch)
}

func TestParquet(t *testing.T) {
	nested := arrow.Field{Name: "point", Type: arrow.StructOf(id, number), Nullable: true}
	upper := arrow.Field{Name: "ID", Type: id.Type}
	content := parquetOf(t, `[{"n": 1, "ID": "007"}, {"n": 2, "ID": " b"}]`, nested, number, upper)
	want := []string{"007/1", " b/2"}
	expect(t, content, want, id, number)

	path := filepath.Join(t.TempDir(), "keys")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if got, err := collect(Open("keys", file, []arrow.Field{id, number}, Options{})); err != nil || !slices.Equal(got, want) {
		t.Errorf("from a file: got %q, %v", got, err)
	}

	expect(t, parquetOf(t, `[{"n": 1}]`, number), []string{"1"}, arrow.Field{Name: "m", Type: number.Type})
	expect(t, parquetOf(t, `[]`, id), nil, id)
	expectError(t, content, `no column "m"; the nearest is "n"`, arrow.Field{Name: "m"})
	expectError(t, content, `column "point" is a struct`, nested)
	expectError(t, content[:len(content)-1], "cannot read this Parquet file", id)
}

func TestArguments(t *testing.T) {
	got, err := collect(Arguments([]string{"007", " a,\"b", "", "id"}, []arrow.Field{id}))
	if want := []string{"007", " a,\"b", "", "id"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	got, err = collect(Arguments([]string{"a,007", `"b,c",-2`}, []arrow.Field{id, number}))
	if want := []string{"a/7", "b,c/-2"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = Arguments([]string{"a,1", "b"}, []arrow.Field{id, number})
	if err == nil || err.Error() != `key 2: "b" must be 2 values with commas between them: id,n` {
		t.Errorf("got %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	for _, content := range sameKeys {
		f.Add(content)
	}
	f.Add("id,n\n2024-01-02 03:04:05Z,-1.50\n")
	f.Fuzz(func(t *testing.T, content string) {
		if !strings.HasPrefix(content, "PAR1") { // that would fuzz Arrow's reader, not ours
			for _, dataType := range []arrow.DataType{number.Type, money, arrow.FixedWidthTypes.Timestamp_ns} {
				_, _ = read(content, arrow.Field{Name: "n", Type: dataType})
			}
			_, _ = read(content, id, number)
			if plain, err := read(content, id); err == nil && utf8.ValidString(content) && !strings.HasPrefix(content, "\ufeff") {
				expect(t, utf16(content, unicode.LittleEndian, unicode.UseBOM), plain, id)
			}
		}

		// Whatever read prints as CSV, lookup takes back as the same keys.
		if !utf8.ValidString(content) || strings.Contains(content, "\ufeff") {
			return
		}
		b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{id}, nil))
		keys := slices.Compact(slices.Sorted(strings.SplitSeq(content, "/")))
		b.Field(0).(*array.StringBuilder).AppendValues(keys, nil)
		expect(t, encode(t, render.CSV, b.NewRecordBatch()), keys, id)
	})
}
