package engine_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// listingBudget lets a lookup list about 100 rows.
const listingBudget = 100 * 48

func TestMatchesTooManyToListAreStreamed(t *testing.T) {
	t.Parallel()
	h := sample.NewHudi(t, 9)
	h.FillNulls()
	h.Begin().Base("a/g", sample.Items(0, 700, 1)).Base("b/g", sample.Items(700, 900, 1)).Commit()
	colorless := sample.Items(100, 300, 2)
	for _, row := range colorless {
		row["color"] = nil
	}
	h.Begin().Log("a/g", tables.Block{Kind: tables.Avro, Rows: colorless}, tables.Block{Kind: tables.Deletes, Rows: sample.Items(0, 50, 2)}).Commit()
	table := h.Snapshot(tables.Latest)
	keys := func(colors ...any) (batch []rows.Row) {
		for _, color := range colors {
			batch = append(batch, rows.Row{"color": color, "part": "a"})
		}
		return batch
	}
	batches := [][]rows.Row{keys("c1"), keys("absent", "c2", nil, "c0", "c2", "absent"), keys("absent")}
	p := enginetest.Start(t, h.Dir, enginetest.WithBudget(listingBudget))
	for _, indexed := range []bool{false, true} {
		for _, on := range [][]arrow.Field{{rows.Field("color", rows.Text)}, {rows.Field("part", rows.Text), rows.Field("color", rows.Text)}} {
			for _, c := range []enginetest.LookupCase{{}, {Align: true}, {Columns: []string{"note", "color", "_position"}}, {Align: true, Columns: []string{"point"}}} {
				if c.On, c.Batches = on, batches; indexed {
					p.CreateIndex(tableT.With("on", c.Names()))
				}
				answers := p.CheckLookup(tableT, c, table)
				expect.Equal(t, "splits that were scanned", answers[0].Stats.Access.Scan > 0, true)
			}
		}
	}
}

func TestStreamedMatchesAreLocatedThoughTheTableHasSuchColumns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "t")
	schema := rows.Schema(rows.Field("k", rows.Long), rows.Field("_file", rows.Long), rows.Field("_position", rows.Text))
	var stored, want []rows.Row
	for i := range int64(300) {
		stored = append(stored, rows.Row{"k": int64(7), "_file": -i, "_position": fmt.Sprint("p", i)})
		want = append(want, rows.Row{"key": int64(7), "file": filepath.Join(dir, "0.parquet"), "position": i, "row": stored[i]})
	}
	tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), schema, stored, tables.Layout{})
	a := enginetest.Start(t, dir, enginetest.WithBudget(listingBudget)).Lookup(tableT.With("on", "k", "columns", []string{"*"}), sample.Keys(rows.Long, int64(7)))
	rows.Same(t, "the answer", a.Rows, want)
}
