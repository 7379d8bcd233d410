package plain_test

import (
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestPlainParquetHasNoHistory(t *testing.T) {
	p := enginetest.Start(t, sample.NewFolder(t, 1).Dir)
	expect.Error(t, p.TryPlan(tableT.With("since", p.Describe().Version)), fault.Invalid, "since", "Parquet")
	expect.Error(t, p.TryPlan(tableT.With("as_of", "2026-01-01T00:00:00Z")), fault.Invalid, "as_of", "Parquet")
}

func TestHivePartitions(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	var all []rows.Row
	for folders, values := range map[string]rows.Row{
		"year=2025/day=1970-01-03/code=007/city=S%C3%A3o%2FPaulo":          {"year": int64(2025), "day": int64(2), "code": "007", "city": "São/Paulo"},
		"year=-1/day=1969-12-31/code=7/city=a+b":                           {"year": int64(-1), "day": int64(-1), "code": "7", "city": "a+b"},
		"year=__HIVE_DEFAULT_PARTITION__/day=1970-01-01/code=8/city=x%3Dy": {"year": nil, "day": int64(0), "code": "8", "city": "x=y"},
	} {
		values["id"] = sample.ID(len(all))
		file := filepath.Join(dir, folders, "0.parquet")
		all = append(all, tables.WriteParquet(t, file, rows.Schema(tables.Columns[0]), []rows.Row{values}, tables.Layout{})...)
	}
	p := enginetest.Start(t, dir, enginetest.NoCache)
	a := p.Read(tableT.With("columns", []string{"*", "_file", "_position"}))
	expect.Equal(t, "schema", rows.Shape(a.Schema.Fields()[:5]...), "id:utf8 year:int64 day:date32 code:utf8 city:utf8")
	rows.Same(t, "rows", a.Rows, all)
	for _, filter := range []string{"year IS NULL", "year > 0", "day < '1970-01-01'", "city = 'a+b'"} {
		s := p.Get(tableT.With("filter", filter)).Stats
		expect.Equal(t, filter+": rows and files read", []int{s.Rows, s.DataFilesRead}, []int{1, 1})
	}
	byPartition := enginetest.LookupCase{On: []arrow.Field{a.Schema.Field(3), a.Schema.Field(0)}, Columns: []string{"city"}, Batches: [][]rows.Row{all}}
	p.CheckLookup(tableT, byPartition, all)
	p.CreateIndex(tableT.With("on", byPartition.Names()))
	p.CheckLookup(required, byPartition, all)

	sample.WriteItems(t, dir, "year=1/0.parquet", 0, 1)
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "partitioned by")
}

func TestSchemasOfFilesAreUnited(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	write := func(name string, row rows.Row, fields ...arrow.Field) {
		tables.WriteParquet(t, filepath.Join(dir, name), rows.Schema(fields...), []rows.Row{row}, tables.Layout{})
	}
	x, y := rows.Field("x", rows.Long), rows.Field("y", rows.Text)
	write("0.parquet", rows.Row{"n": -7, "s": rows.Row{"x": int64(1)}}, rows.Field("n", arrow.PrimitiveTypes.Int32), rows.Field("s", arrow.StructOf(x)))
	p := enginetest.Start(t, dir)
	p.CreateIndex(tableT.With("on", "n"))
	write("1.parquet", rows.Row{"n": int64(1 << 40), "y": "new", "s": rows.Row{"y": "inner"}}, y, rows.Field("s", arrow.StructOf(y, x)), rows.Field("n", rows.Long))

	a := p.Read(tableT)
	expect.Equal(t, "schema", rows.Shape(a.Schema.Fields()...), "n:int64 s:struct<x:int64 y:utf8> y:utf8")
	rows.Same(t, "rows", a.Rows, []rows.Row{
		{"n": int64(-7), "s": rows.Row{"x": int64(1), "y": nil}, "y": nil},
		{"n": int64(1 << 40), "s": rows.Row{"x": nil, "y": "inner"}, "y": "new"},
	})
	expect.Equal(t, "rows that lack the column", len(p.Read(tableT.With("filter", "y IS NULL")).Rows), 1)
	expect.Equal(t, "rows by a key that was widened", len(p.Lookup(tableT, sample.Keys(rows.Long, int64(-7), int64(1<<40))).Rows), 2)

	write("2.parquet", rows.Row{"n": "seven"}, rows.Field("n", rows.Text))
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "2.parquet", `"n"`)
}
