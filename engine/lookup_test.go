package engine_test

import (
	"fmt"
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

func TestLookupThatFollowsEndsWhenItsColumnsChange(t *testing.T) {
	d := tables.NewDelta(t, filepath.Join(t.TempDir(), "t"), "name")
	d.Append(sample.Items(0, 5, 1))
	p := enginetest.Start(t, d.Dir)
	stream := p.OpenLookup(tableT.With("on", "id", "columns", []string{"note"}, "follow", true))
	d.Replace("note", rows.Field("note", rows.Long))
	_, err := stream.Answer(sample.IDs(0, 5))
	expect.Precondition(t, err, `snapshot expired: column "note"`)
}

func TestKeysMatchTheirColumnsByName(t *testing.T) {
	dir := t.TempDir()
	schema := rows.Schema(rows.Field("src", rows.Long), rows.Field("dst", rows.Long), rows.Field("note", rows.Text))
	tables.WriteParquet(t, filepath.Join(dir, "t/0.parquet"), schema, []rows.Row{
		{"src": int64(1), "dst": int64(2), "note": "1 to 2"}, {"src": int64(2), "dst": int64(1), "note": "2 to 1"},
	}, tables.Layout{})
	p, r := enginetest.Start(t, dir), tableT.With("on", []string{"src", "dst"}, "columns", []string{"note"})
	oneThenTwo := func(names [2]string) arrow.RecordBatch {
		return rows.ToBatch(rows.Schema(rows.Field(names[0], rows.Long), rows.Field(names[1], rows.Long)), []rows.Row{{names[0]: int64(1), names[1]: int64(2)}})
	}
	for names, want := range map[[2]string]string{
		{"src", "dst"}: "1 to 2", {"dst", "src"}: "2 to 1", {"DST", "Src"}: "2 to 1", {"a", "b"}: "1 to 2", {"src", "b"}: "1 to 2",
	} {
		rows.Same(t, fmt.Sprint(names), rows.Project(p.Lookup(r, oneThenTwo(names)).Rows, "row"), []rows.Row{{"row": rows.Row{"note": want}}})
	}
	for _, names := range [][2]string{{"dst", "b"}, {"a", "src"}, {"src", "SRC"}} {
		_, err := p.TryLookup(r, oneThenTwo(names))
		expect.Error(t, err, fault.Invalid, names[0], names[1])
	}
}

func TestLookupStreamIsBoundToOneSnapshot(t *testing.T) {
	h := sample.NewHudi(t, 9)
	first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Commit()
	p := enginetest.Start(t, h.Dir)
	stream := p.OpenLookup(tableT)
	expect.Equal(t, "version", enginetest.VersionOf(stream.Schema), first.Instant)

	h.Begin().Log("a/g", sample.Upserts(5, 15, 2)).Commit()
	p.CheckIDs(tableT, 0, 20, h.Snapshot(tables.Latest))
	a, err := stream.Answer(sample.IDs(0, 20))
	expect.NoError(t, err)
	c := enginetest.LookupCase{On: tables.Columns[:1], Batches: [][]rows.Row{sample.Items(0, 20, 0)}}
	rows.Same(t, "the open stream", a.Rows, c.Expect(h.Snapshot(first.Instant))[0])
}
