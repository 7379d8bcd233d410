package reader_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/flightsql/sqltest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// writeValues writes a file whose rows have the columns n, which counts from first, and v.
func writeValues(t *testing.T, path string, of arrow.DataType, first int64, values ...any) {
	t.Helper()
	var all []rows.Row
	for i, value := range values {
		all = append(all, rows.Row{"n": first + int64(i), "v": value})
	}
	tables.WriteParquet(t, path, rows.Schema(rows.Field("n", arrow.PrimitiveTypes.Int64), rows.Field("v", of)), all, tables.Layout{GroupRows: 2, PageIndex: true})
}

// checkValues reads the column v, whose rows n numbers from 0.
func checkValues(p *enginetest.Harness, r enginetest.Request, values ...any) {
	p.T.Helper()
	var want []rows.Row
	for n, value := range values {
		want = append(want, rows.Row{"n": int64(n), "v": value})
	}
	rows.Same(p.T, r.String(), p.Read(r.With("columns", []string{"n", "v"})).Rows, want)
}

// checkFinds checks that a literal in a filter, and a key in a lookup and as a parameter, find just row n.
func checkFinds(p *enginetest.Harness, literal string, key arrow.RecordBatch, n int64) {
	p.T.Helper()
	want, r := []rows.Row{{"n": n}}, tableT.With("columns", []string{"n"})
	rows.Same(p.T, "filter "+literal, p.Read(r.With("filter", "v = "+literal)).Rows, want)
	expect.Equal(p.T, "SQL "+literal, sqltest.Query(p, "SELECT n FROM t WHERE v = "+literal).Values("n"), []any{n})
	expect.Equal(p.T, "parameter "+literal, sqltest.Query(p, "SELECT n FROM t WHERE v = ?", key).Values("n"), []any{n})
	expect.Equal(p.T, "parameters "+literal, sqltest.Query(p, "SELECT n FROM t WHERE v = ?", key, key).Values("n"), []any{n, n})
	rows.Same(p.T, "lookup "+literal, rows.Project(p.Lookup(r.With("on", []string{"v"}), key).Rows, "row"), []rows.Row{{"row": want[0]}})
}

func TestUUIDColumnsTakeText(t *testing.T) {
	var texts []any
	for i := range 6 {
		texts = append(texts, fmt.Sprintf("%02x98a78f-00ff-4222-8333-444455556666", 50*i))
	}
	plain := t.TempDir()
	writeValues(t, filepath.Join(plain, "0.parquet"), extensions.NewUUIDType(), 0, texts...)
	iceberg := icebergOver(t, "uuid", filepath.Join(plain, "0.parquet"), len(texts))
	for _, dir := range []string{plain, iceberg} {
		p := enginetest.Start(t, "t="+dir)
		for _, indexed := range []bool{false, true} {
			if indexed {
				p.CreateIndex(tableT.With("on", []string{"v"}))
			}
			for n, text := range texts {
				checkFinds(p, fmt.Sprintf("'%s'", text), sample.Keys(arrow.BinaryTypes.String, text), int64(n))
				checkFinds(p, fmt.Sprintf("UUID '%s'", text), sample.Keys(extensions.NewUUIDType(), text), int64(n))
			}
		}
		schema, _ := p.Plan(tableT)
		expect.Equal(t, "the type on the wire", schema.Field(1).Type.ID(), arrow.BINARY)
		expect.Error(t, p.TryPlan(tableT.With("filter", "v = 'a198'")), fault.Invalid, "UUID")
	}
}

// icebergOver returns a table whose only data file is a copy of one from writeValues, and which declares v as given.
func icebergOver(t *testing.T, declared, file string, count int) string {
	t.Helper()
	data, err := os.ReadFile(file)
	expect.NoError(t, err)
	w := tables.NewIceberg(t, t.TempDir(), tables.IcebergColumn{ID: 1, Name: "n", Type: "long"}, tables.IcebergColumn{ID: 2, Name: "v", Type: declared})
	w.Metadata["properties"] = map[string]string{"schema.name-mapping.default": `[{"field-id": 1, "names": ["n"]}, {"field-id": 2, "names": ["v"]}]`}
	tables.WriteFile(t, filepath.Join(w.Dir, "data/added.parquet"), data)
	w.Commit(tables.IcebergFile{NoStatistics: true, Entry: map[string]any{
		"file_path": w.Location + "/data/added.parquet", "file_size_in_bytes": int64(len(data)), "record_count": int64(count),
	}})
	return w.Dir
}

func TestFloat32KeysAreRoundedAsLiteralsAre(t *testing.T) {
	dir := t.TempDir()
	writeValues(t, filepath.Join(dir, "0.parquet"), arrow.PrimitiveTypes.Float32, 0, 0.1, 0.2, 3)
	p := enginetest.Start(t, "t="+dir)
	checkFinds(p, "0.2", sample.Keys(arrow.PrimitiveTypes.Float64, 0.2), 1)
	checkFinds(p, "3", sample.Keys(arrow.PrimitiveTypes.Int64, int64(3)), 2)
}

func TestIntegersInFilesAreReadAsTheTableDeclares(t *testing.T) {
	for _, c := range []struct {
		stored   arrow.DataType
		declared string
		tooLarge any
	}{
		{arrow.PrimitiveTypes.Uint32, "int", 1 << 31},
		{arrow.PrimitiveTypes.Int64, "int", int64(1<<32 + 7)},
		{arrow.PrimitiveTypes.Uint64, "long", uint64(1 << 63)},
	} {
		file, values := filepath.Join(t.TempDir(), "0.parquet"), []any{int64(0), nil, int64(7), int64(1<<31 - 1)}
		writeValues(t, file, c.stored, 0, values...)
		p := enginetest.Start(t, "t="+icebergOver(t, c.declared, file, len(values)))
		checkValues(p, tableT, values...)
		checkFinds(p, "7", sample.Keys(arrow.PrimitiveTypes.Int64, int64(7)), 2)

		writeValues(t, file, c.stored, 0, int64(1), c.tooLarge)
		p = enginetest.Start(t, "t="+icebergOver(t, c.declared, file, 2))
		for _, filter := range []string{"", "v = 1", "v > 1"} {
			_, err := p.TryGet(tableT.With("filter", filter).String())
			expect.Error(t, err, fault.Unsupported, fmt.Sprint(c.tooLarge), "does not fit")
		}
	}
}

func TestIntegersInOneFileAndFloatsInTheNext(t *testing.T) {
	dir := t.TempDir()
	writeValues(t, filepath.Join(dir, "0.parquet"), arrow.PrimitiveTypes.Int64, 0, int64(1), int64(2))
	writeValues(t, filepath.Join(dir, "1.parquet"), arrow.PrimitiveTypes.Float64, 2, nil, 4.5)
	p := enginetest.Start(t, "t="+dir)
	checkValues(p, tableT, 1.0, 2.0, nil, 4.5)
	checkFinds(p, "2", sample.Keys(arrow.PrimitiveTypes.Int64, int64(2)), 1)
	writeValues(t, filepath.Join(dir, "2.parquet"), arrow.PrimitiveTypes.Int64, 4, int64(1<<53+1))
	_, err := enginetest.Start(t, "t="+dir).TryGet(tableT.String())
	expect.Error(t, err, fault.Unsupported, "2.parquet", "9007199254740993")
}

func TestAClashOfTypesRefusesOnlyItsColumn(t *testing.T) {
	dir := t.TempDir()
	writeValues(t, filepath.Join(dir, "0.parquet"), arrow.PrimitiveTypes.Float64, 0, nil)
	writeValues(t, filepath.Join(dir, "1.parquet"), arrow.BinaryTypes.String, 1, "a")
	p := enginetest.Start(t, "t="+dir)
	checkValues(p, tableT, nil, "a")
	checkFinds(p, "'a'", sample.Keys(arrow.BinaryTypes.String, "a"), 1)

	writeValues(t, filepath.Join(dir, "2.parquet"), arrow.PrimitiveTypes.Float64, 2, 1.5)
	p, only := enginetest.Start(t, "t="+dir), tableT.With("columns", []string{"n"})
	rows.Same(t, "the other column", p.Read(only.With("filter", "n > 0")).Rows, []rows.Row{{"n": int64(1)}, {"n": int64(2)}})
	expect.Equal(t, "the other column in SQL", sqltest.Query(p, "SELECT n FROM t WHERE n = 2").Values("n"), []any{int64(2)})
	_, err := p.TryLookup(tableT.With("on", []string{"v"}), sample.Keys(arrow.BinaryTypes.String, "a"))
	for _, err := range []error{
		err, p.TryPlan(tableT), p.TryPlan(only.With("filter", "V IS NULL")),
		sqltest.QueryError(p, "SELECT * FROM t"), sqltest.QueryError(p, "SELECT v FROM t"), sqltest.QueryError(p, "SELECT n FROM t WHERE v IS NULL"),
	} {
		expect.Error(t, err, fault.Unsupported, "2.parquet", "float64", "utf8")
	}
}

// writeDurations writes a file as pyarrow does: with bare integers, and their unit in the Arrow schema.
func writeDurations(t *testing.T, path string, unit arrow.TimeUnit, n, value int64) {
	t.Helper()
	schemaOf := func(of arrow.DataType) *arrow.Schema {
		return rows.Schema(rows.Field("n", arrow.PrimitiveTypes.Int64), rows.Field("v", of), rows.Field("laps", arrow.ListOf(of)))
	}
	var out bytes.Buffer
	stored := schemaOf(arrow.PrimitiveTypes.Int64)
	w, err := pqarrow.NewFileWriter(stored, &out, nil, pqarrow.DefaultWriterProps())
	expect.NoError(t, err)
	described := flight.SerializeSchema(schemaOf(&arrow.DurationType{Unit: unit}), memory.DefaultAllocator)
	expect.NoError(t, w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(described)))
	expect.NoError(t, w.Write(rows.ToBatch(stored, []rows.Row{{"n": n, "v": value, "laps": []any{value, nil}}})))
	expect.NoError(t, w.Close())
	tables.WriteFile(t, path, out.Bytes())
}

func TestDurationsHaveOneUnit(t *testing.T) {
	dir := t.TempDir()
	writeDurations(t, filepath.Join(dir, "0.parquet"), arrow.Millisecond, 0, 1000)
	p := enginetest.Start(t, "t="+dir)
	checkValues(p, tableT, int64(1000))
	p.CreateIndex(tableT.With("on", []string{"v"}))

	writeDurations(t, filepath.Join(dir, "1.parquet"), arrow.Nanosecond, 1, 2e9)
	checkValues(p, tableT, int64(1e9), int64(2e9))
	rows.Same(t, "lists", p.Read(tableT.With("columns", []string{"laps"})).Rows, []rows.Row{{"laps": []any{int64(1e9), nil}}, {"laps": []any{int64(2e9), nil}}})
	checkFinds(p, "1000000000", sample.Keys(arrow.PrimitiveTypes.Int64, int64(1e9)), 0)
	schema, _ := p.Plan(tableT)
	unit, _ := schema.Field(1).Metadata.GetValue("lakeflight.duration")
	expect.Equal(t, "the unit", unit, "ns")
}

func TestFoldersThatLeaveAValueInDoubt(t *testing.T) {
	texts, times := t.TempDir(), t.TempDir()
	writeValues(t, filepath.Join(texts, "v=NULL/0.parquet"), arrow.BinaryTypes.String, 0, nil, "NULL")
	writeValues(t, filepath.Join(texts, "v=a/0.parquet"), arrow.BinaryTypes.String, 2, "a")
	p := enginetest.Start(t, "t="+texts)
	checkValues(p, tableT, nil, "NULL", "a")
	checkFinds(p, "'NULL'", sample.Keys(arrow.BinaryTypes.String, "NULL"), 1)

	writeValues(t, filepath.Join(times, "v=1970-01-01%2001%3A00%3A00/0.parquet"), arrow.FixedWidthTypes.Timestamp_us, 0, int64(5))
	checkValues(enginetest.Start(t, "t="+times), tableT, int64(5))
}

func TestSparksOldCalendarInAPlainFolder(t *testing.T) {
	const julianFirstDay, gregorianFirstDay = int64(-719164), int64(-719162) // of the year 1
	var out bytes.Buffer
	dir, schema := t.TempDir(), rows.Schema(rows.Field("n", arrow.PrimitiveTypes.Int64), rows.Field("v", arrow.FixedWidthTypes.Date32))
	w, err := pqarrow.NewFileWriter(schema, &out, nil, pqarrow.DefaultWriterProps())
	expect.NoError(t, err)
	expect.NoError(t, w.AppendKeyValueMetadata("org.apache.spark.version", "2.4.8"))
	expect.NoError(t, w.Write(rows.ToBatch(schema, []rows.Row{{"n": int64(0), "v": julianFirstDay}})))
	expect.NoError(t, w.Close())
	tables.WriteFile(t, filepath.Join(dir, "0.parquet"), out.Bytes())
	writeValues(t, filepath.Join(dir, "1.parquet"), arrow.FixedWidthTypes.Date32, 1, julianFirstDay)
	p := enginetest.Start(t, "t="+dir)
	checkValues(p, tableT, gregorianFirstDay, julianFirstDay)
	checkFinds(p, "'0001-01-01'", sample.Keys(arrow.FixedWidthTypes.Date32, gregorianFirstDay), 0)
}
