package server

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// serveRows serves the table "t" of one file, and returns its rows with their places.
func serveRows(t *testing.T, schema *arrow.Schema, all []rows.Row, layout tables.Layout) (*peer, []rows.Row) {
	dir := filepath.Join(t.TempDir(), "t")
	all = tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), schema, all, layout)
	return serve(t, dir), all
}

func TestReadColumns(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(8, 14, 2), tables.Block{Kind: tables.Deletes, Rows: sample.Items(0, 3, 2)}).Commit()
	p := serve(t, h.Dir)
	all := rows.Names(tables.HudiSchema)
	for _, c := range []struct{ asked, want []string }{
		{nil, all},
		{[]string{"*"}, all},
		{[]string{"_position", "*"}, append([]string{"_position"}, all...)},
		{[]string{"note", "_file", "id"}, []string{"note", "_file", "id"}},
		{[]string{"_position"}, []string{"_position"}},
		{[]string{}, nil},
	} {
		r := tableT.With("columns", c.asked)
		a := p.Get(r)
		expect.Equal(t, "columns", rows.Names(a.Schema), c.want)
		rows.Same(t, r.String(), a.Rows, rows.Project(h.Snapshot(tables.Latest), c.want...))

		result, err := p.GetSchema(p.Ctx, command(r.String()))
		expect.NoError(t, err)
		schema, err := flight.DeserializeSchema(result.Schema, memory.DefaultAllocator)
		expect.NoError(t, err)
		expect.Equal(t, "GetSchema", schema.String(), a.Schema.String())
	}
	counts := tableT.With("columns", []string{})
	expect.Equal(t, "count with a filter", len(p.Read(counts.With("filter", "ts = 2")).Rows), 6)
	expect.Equal(t, "count with a limit", len(p.Read(counts.With("limit", 4)).Rows), 4)
	expect.Equal(t, "rows with limit 0", len(p.Read(tableT.With("limit", 0)).Rows), 0)
	expect.Equal(t, "rows at a position", len(p.Read(tableT.With("filter", "_position = 4")).Rows), 2)
	// The base row has this note, and has been superseded.
	p.CheckRead(tableT.With("filter", "note = '9@1'"), nil)
}

func TestTimestampUnit(t *testing.T) {
	schemaIn := func(zoned, local arrow.TimeUnit) *arrow.Schema {
		return rows.Schema(rows.Field("n", rows.Long), rows.Field("at", &arrow.TimestampType{Unit: zoned, TimeZone: "UTC"}),
			rows.Field("nested", arrow.StructOf(rows.Field("times", arrow.ListOf(&arrow.TimestampType{Unit: local})))))
	}
	row := func(at, nested int64) []rows.Row {
		return []rows.Row{{"n": int64(1), "at": at, "nested": rows.Row{"times": []any{nested, nil}}}}
	}
	p, _ := serveRows(t, schemaIn(arrow.Nanosecond, arrow.Microsecond), row(1_234_567_891, -1_500), tables.Layout{})
	for unit, c := range map[string]struct {
		schema *arrow.Schema
		rows   []rows.Row
	}{
		"":   {schemaIn(arrow.Nanosecond, arrow.Microsecond), row(1_234_567_891, -1_500)},
		"us": {schemaIn(arrow.Microsecond, arrow.Microsecond), row(1_234_567, -1_500)},
		"ms": {schemaIn(arrow.Millisecond, arrow.Millisecond), row(1_234, -2)},
	} {
		r := tableT.With("timestamp_unit", unit)
		a := p.Read(r.With("filter", "at > '1970-01-01 00:00:01.2345678'")) // filters see the stored value
		expect.Equal(t, "schema", rows.Shape(a.Schema.Fields()...), rows.Shape(c.schema.Fields()...))
		rows.Same(t, r.String(), a.Rows, c.rows)
		found := p.Lookup(r.With("on", "n", "columns", []string{"*"}), sample.Keys(rows.Long, int64(1)))
		expect.Equal(t, "looked up", rows.Format(found.Rows[0]["row"]), rows.Format(c.rows[0]))
	}
}

// The client keeps gRPC's limit of 4 MiB, so a larger message fails the call.
func TestWideRowsFitInMessages(t *testing.T) {
	t.Parallel()
	all := sample.Items(0, 3000, 1)
	for i, row := range all[2990:] { // after narrow rows, which make batches grow
		row["note"] = strings.Repeat(fmt.Sprint(i), 300<<10*(1+i%3))
	}
	p, all := serveRows(t, sample.Schema, all, tables.Layout{})
	notes := func(got []rows.Row, note func(rows.Row) any) {
		t.Helper()
		expect.Equal(t, "rows", len(got), len(all))
		for _, row := range got {
			if note(row) != all[row["position"].(int64)]["note"] {
				t.Fatalf("row %d has another note", row["position"])
			}
		}
	}
	read := p.Get(tableT.With("columns", []string{"note", "_position"}))
	for _, row := range read.Rows {
		row["position"] = row["_position"]
	}
	notes(read.Rows, func(row rows.Row) any { return row["note"] })
	for _, align := range []bool{false, true} {
		found := p.Lookup(onID.With("columns", []string{"note"}, "align", align), sample.IDs(0, 3000))
		notes(found.Rows, func(row rows.Row) any { return row["row"].(rows.Row)["note"] })
	}
}

func TestActionsAreListed(t *testing.T) {
	p := serve(t, sample.NewFolder(t, 1).Dir)
	stream, err := p.ListActions(p.Ctx, &flight.Empty{})
	expect.NoError(t, err)
	var names []string
	for {
		action, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		}
		expect.NoError(t, err)
		names = append(names, action.Type)
	}
	expect.Equal(t, "actions", names, []string{
		"describe", "explain", "create_index", "sync_index", "drop_index", "server_stats",
		"CreatePreparedStatement", "ClosePreparedStatement", "SetSessionOptions", "GetSessionOptions", "CloseSession",
	})

	p.Get(tableT)
	got := enginetest.Act[map[string]any](p, "server_stats", nil)
	for _, name := range []string{"release", "cpu_seconds", "peak_rss_bytes", "cache_hits", "cache_misses"} {
		if got[name] == nil {
			t.Errorf("server_stats lacks %s: %v", name, got)
		}
	}
	described := enginetest.Act[map[string]any](p, "describe", tableT)
	expect.Equal(t, "format, key and indexes", []any{described["format"], described["key"], described["indexes"]}, []any{"parquet", []any{}, []any{}})
}

func TestTablesAreNamedByTheirPaths(t *testing.T) {
	root, other := t.TempDir(), t.TempDir()
	want := map[string][]rows.Row{
		"sales.orders": sample.WriteItems(t, root, "sales.db/orders/0.parquet", 0, 1),
		"a.b.c":        sample.WriteItems(t, root, "a/b/c/0.parquet", 1, 2),
		"odd name%20":  sample.WriteItems(t, root, "odd name%20/é #1.parquet", 2, 3),
		"own":          sample.WriteItems(t, other, "own/0.parquet", 3, 4),
		"given":        sample.WriteItems(t, other, "unnamed/0.parquet", 4, 5),
		"lake.inner":   sample.WriteItems(t, other, "outer/inner/0.parquet", 5, 6),
		"single":       sample.WriteItems(t, other, "single.parquet", 6, 7),
	}
	h := tables.NewHudi(t, filepath.Join(root, "trips"), 9, true)
	h.Begin().Base("a/g", sample.Items(0, 3, 1)).Commit()
	want["trips"] = h.Snapshot(tables.Latest)
	sample.WriteItems(t, root, ".trash/0.parquet", 0, 1)
	sample.WriteItems(t, root, "a/b/c/_temporary/0.parquet", 0, 1)
	tables.WriteFile(t, filepath.Join(root, "a/b/c/_SUCCESS"), nil)
	tables.WriteFile(t, filepath.Join(root, "notes/readme.txt"), nil)

	p := serveConfig(t, Config{Tables: []string{
		root, filepath.Join(other, "own"), "given=" + filepath.Join(other, "unnamed"), "lake=" + filepath.Join(other, "outer"),
		filepath.Join(other, "single.parquet"),
	}})
	names, descriptors := p.listFlights()
	expect.Equal(t, "tables", names, []string{"a.b.c", "given", "lake.inner", "odd name%20", "own", "sales.orders", "single", "trips"})
	for i, name := range names {
		p.CheckRead(enginetest.Named(name), want[name])
		_, err := p.GetFlightInfo(p.Ctx, descriptors[i])
		expect.NoError(t, err)
	}
	for _, name := range []string{"sales.db/orders", "sales", filepath.Join(root, "trips"), "../" + filepath.Base(other) + "/own", "trips.part=a"} {
		wantError(t, p.TryPlan(enginetest.Named(name)), codes.NotFound)
	}
}
