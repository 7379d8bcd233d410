package render

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// sheetOf writes a column, and returns the cells under its header as the XML has them: the type, a colon and the value.
func sheetOf(t *testing.T, dataType arrow.DataType, values string) ([]string, error) {
	t.Helper()
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "=v", Type: dataType, Nullable: true}}, nil)
	var out bytes.Buffer
	w, err := New(&out, XLSX, schema, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := w.Write(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))); err != nil {
		Discard(w)
		return nil, err
	} else if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var sheet struct {
		Cells []struct {
			Type    string `xml:"t,attr"`
			Formula string `xml:"f"`
			Value   string `xml:"v"`
			Text    string `xml:"is>t"`
		} `xml:"sheetData>row>c"`
	}
	file, err := archive.Open("xl/worksheets/sheet1.xml")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(xml.NewDecoder(file).Decode(&sheet), file.Close()); err != nil {
		t.Fatal(err)
	}
	var cells []string
	for _, c := range sheet.Cells {
		cells = append(cells, c.Formula+strings.Replace(c.Type, "inlineStr", "text", 1)+":"+c.Value+c.Text)
	}
	if cells[0] != "text:=v" {
		t.Errorf("the header is %q", cells[0])
	}
	return cells[1:], nil
}

func TestXLSXKeepsTextAndDigits(t *testing.T) {
	for _, c := range []struct {
		dataType arrow.DataType
		values   string
		want     []string
	}{
		{arrow.BinaryTypes.String, `["=1+1", "007", "1e3", " <a>\r\n", "_x0041_", "", null]`,
			[]string{"text:=1+1", "text:007", "text:1e3", "text: <a>\r\n", "text:_x005F_x0041_", "text:"}},
		{arrow.PrimitiveTypes.Int64, `[0, -999999999999999, 1000000000000001]`, []string{":0", ":-999999999999999", "text:1000000000000001"}},
		{&arrow.Decimal128Type{Precision: 38, Scale: 4}, `["1.5", "1234567890123.4567"]`, []string{":1.5", "text:1234567890123.4567"}},
		{arrow.PrimitiveTypes.Float64, `[0.30000000000000004, "NaN", "-Inf"]`, []string{":0.30000000000000004", "text:NaN", "text:-Infinity"}},
		{arrow.FixedWidthTypes.Boolean, `[true, false]`, []string{"b:1", "b:0"}},
		{arrow.FixedWidthTypes.Date32, `["2024-03-04", "9999-12-31", "1900-03-01", "1899-01-01"]`, []string{":45355", ":2958465", ":61", "text:1899-01-01"}},
		{arrow.FixedWidthTypes.Timestamp_us, `["2024-03-04T01:02:03.000004Z"]`, []string{"text:2024-03-04T01:02:03.000004Z"}},
	} {
		if got, err := sheetOf(t, c.dataType, c.values); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v", c.values, got, err)
		}
	}
}

func TestXLSXRefusesWhatExcelCannotHold(t *testing.T) {
	long, _ := json.Marshal([]string{"a", strings.Repeat("😀", 16384)})
	for values, want := range map[string]string{
		string(long): `row 2, column "=v": the value has 32768 characters, and an Excel cell holds 32767`,
		`["\u0001"]`: "U+0001",
		"[" + strings.Repeat("null,", 1<<20-1) + "null]": "1048575 rows",
	} {
		if _, err := sheetOf(t, arrow.BinaryTypes.String, values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wide := arrow.NewSchema(slices.Repeat([]arrow.Field{{Name: "a", Type: arrow.BinaryTypes.String}}, 16385), nil)
	if _, err := New(io.Discard, XLSX, wide, Options{}); err == nil || !strings.Contains(err.Error(), "16385 columns") {
		t.Errorf("got %v", err)
	}
}
