package reader_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

// writeCopies writes a column v of some nulls and then copies of one value, which a dictionary stores once.
func writeCopies(t *testing.T, path string, nulls, copies int, value string) {
	t.Helper()
	codes := slices.Concat(slices.Repeat([]rows.Row{{"v": nil}}, nulls), slices.Repeat([]rows.Row{{"v": int64(0)}}, copies))
	v := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: rows.Long, ValueType: rows.Text},
		rows.ToBatch(rows.Schema(rows.Field("v", rows.Long)), codes).Column(0),
		rows.ToBatch(rows.Schema(rows.Field("v", rows.Text)), []rows.Row{{"v": value}}).Column(0))
	schema := rows.Schema(rows.Field("v", v.DataType()))
	var out bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithStats(false), parquet.WithDictionaryPageSizeLimit(1<<30))
	w, err := pqarrow.NewFileWriter(schema, &out, properties, pqarrow.DefaultWriterProps())
	expect.NoError(t, err)
	expect.NoError(t, w.Write(array.NewRecordBatch(schema, []arrow.Array{v}, int64(v.Len()))))
	expect.NoError(t, w.Close())
	tables.WriteFile(t, path, out.Bytes())
}

func TestRowsThatWouldPassAGibibyteInOneBatchAreRead(t *testing.T) {
	t.Parallel()
	root, wide := t.TempDir(), strings.Repeat("v", 64<<10)
	writeCopies(t, filepath.Join(root, "sudden", "0.parquet"), 10_000, 20_000, wide)
	writeCopies(t, filepath.Join(root, "huge", "0.parquet"), 0, 256, strings.Repeat(wide, 72))
	p := enginetest.Start(t, root)
	rows.Same(t, "wide values after nulls", p.Get(tableT.With("table", "sudden", "limit", 10_001)).Rows,
		append(slices.Repeat([]rows.Row{{"v": nil}}, 10_000), rows.Row{"v": wide}))
	// One of these rows is more than the client takes, so only the filter reads them.
	rows.Same(t, "huge values", p.Get(tableT.With("table", "huge", "limit", 1, "filter", "v <> 'v'", "columns", []string{"_position"})).Rows,
		[]rows.Row{{"_position": int64(0)}})
}

// The tests below lower the limit of a batch to a few of their wide values.
const (
	wideBytes      = 2 << 10
	wideBatchBytes = 8 * wideBytes
)

func smallBatchBytes(env *work.Env) { env.BatchBytes = wideBatchBytes }

func wideText(seed any) string {
	return strings.Repeat(fmt.Sprintf("%-16v", seed), wideBytes/16)
}

// checkCut fails unless an answer with so many wide values came in batches within the limit.
func checkCut(t *testing.T, what string, a enginetest.Answer, wide int) {
	t.Helper()
	if least := wide * wideBytes / wideBatchBytes; a.Messages < least {
		t.Errorf("%s: %d values of %d bytes came in %d batches, where the limit needs %d", what, wide, wideBytes, a.Messages, least)
	}
}

// checkWide reads and looks up a table in which so many rows have a wide value.
func checkWide(p *enginetest.Harness, key arrow.Field, columns []string, table []rows.Row, wide int) {
	t := p.T
	t.Helper()
	read := tableT.With("columns", columns)
	for _, r := range []enginetest.Request{read, read, read.With("filter", key.Name+" IS NOT NULL")} { // the second finds its splits resolved
		a := p.Get(r)
		rows.Same(t, r.String(), a.Rows, rows.Project(table, columns...))
		checkCut(t, r.String(), a, wide)
	}
	widest := table[slices.IndexFunc(table, func(row rows.Row) bool { return len(rows.Format(row)) > wideBytes })]
	for _, align := range []bool{false, true} {
		c := enginetest.LookupCase{On: []arrow.Field{key}, Columns: columns, Align: align, Batches: [][]rows.Row{table}}
		checkCut(t, "a fetch", p.CheckLookup(tableT, c, table)[0], wide)
	}
	const repeats = 100
	c := enginetest.LookupCase{On: []arrow.Field{key}, Columns: columns, Align: true, Batches: [][]rows.Row{slices.Repeat([]rows.Row{widest}, repeats)}}
	checkCut(t, "one row again and again", p.CheckLookup(tableT, c, table)[0], repeats)
}

// wideItems returns items of which the last 100 have a wide value in a column.
func wideItems(first, end int, ts int64, name string) []rows.Row {
	all := sample.Items(first, end, ts)
	for i, row := range all[len(all)-100:] {
		switch text := wideText(i % 3); name {
		case "tags":
			row[name] = slices.Repeat([]any{text[:64]}, wideBytes/64)
		case "point":
			row[name] = rows.Row{"x": ts, "label": text}
		default:
			row[name] = text
		}
	}
	return all
}

func TestWideValuesAfterNarrowOnesAreCutByBytes(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"note", "tags", "point"} {
		columns := []string{"id", "ts", name}
		for _, layout := range []tables.Layout{{PageRows: 7}, {Dictionary: true, GroupRows: 350}} {
			root := t.TempDir()
			table := tables.WriteParquet(t, filepath.Join(root, "t", "0.parquet"), sample.Schema, wideItems(0, 400, 1, name), layout)
			checkWide(enginetest.Start(t, root, smallBatchBytes), tables.Columns[0], columns, table, 100)
		}
		h := sample.NewHudi(t, 9)
		h.Begin().Base("a/g", wideItems(0, 400, 1, name)).Commit()
		h.Begin().Log("a/g", sample.Upserts(0, 10, 2), tables.Block{Kind: tables.Avro, Rows: wideItems(400, 800, 2, name)}).Commit()
		checkWide(enginetest.Start(t, h.Dir, smallBatchBytes), tables.Columns[0], columns, h.Snapshot(h.Begin().Instant), 200)
	}
}

func TestWideComposedRowsAreCutByBytes(t *testing.T) {
	t.Parallel()
	h := sample.NewHudi(t, 9)
	h.FillNulls()
	h.Begin().Base("a/g", wideItems(0, 400, 1, "tags")).Commit()
	h.Begin().Log("a/g", sample.Upserts(0, 400, 2)).Commit()
	checkWide(enginetest.Start(t, h.Dir, smallBatchBytes), tables.Columns[0], []string{"id", "ts", "tags"}, h.Snapshot(h.Begin().Instant), 100)
}

func TestWideRowsOfSortedRunsAreCutByBytes(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"deduplicate", "partial-update"} {
		table := sample.KeyValueTable(t, rows.Text, "merge-engine="+engine)
		for run := range int64(3) {
			file := tables.PaimonFile{Layout: tables.Layout{PageRows: 10}}
			for key := run; key < 400; key += run + 1 {
				row := rows.Row{"k": key, "v": nil, tables.SequenceField: run}
				if key >= 300 {
					row["v"] = wideText(key + run)
				}
				file.Rows = append(file.Rows, row)
			}
			table.Commit(file)
		}
		checkWide(enginetest.Start(t, table.Dir, smallBatchBytes), rows.Field("k", rows.Long), []string{"k", "v"}, table.Rows(), 100)
	}
}

func TestWideKeysAreIndexedAndLookedUp(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	table := tables.WriteParquet(t, filepath.Join(root, "t", "0.parquet"), sample.Schema, wideItems(0, 400, 1, "note"), tables.Layout{Dictionary: true})
	p := enginetest.Start(t, root, smallBatchBytes)
	c := enginetest.LookupCase{On: []arrow.Field{rows.Field("note", rows.Text)}, Batches: [][]rows.Row{table[295:305]}}
	checkCut(t, "by scan", p.CheckLookup(tableT, c, table)[0], 100)
	p.CreateIndex(tableT.With("on", "note"))
	checkCut(t, "by index", p.CheckLookup(tableT.With("require_index", true), c, table)[0], 100)
}

func TestFetchReadsAPageOnceThoughItSpansManyBatchesAndMissesTheCache(t *testing.T) {
	t.Parallel()
	all := sample.Items(0, 120, 1)
	for i, row := range all {
		row["note"], row["tags"] = strings.Repeat(wideText(i), 10), []any{wideText(i), "short"}
	}
	root := t.TempDir()
	path := filepath.Join(root, "t", "0.parquet")
	table := tables.WriteParquet(t, path, sample.Schema, all, tables.Layout{GroupRows: 60})
	stored, err := os.Stat(path)
	expect.NoError(t, err)
	p := enginetest.Start(t, root, enginetest.NoCache, func(env *work.Env) { env.BatchBytes = 256 << 10 })
	c := enginetest.LookupCase{On: tables.Columns[:1], Columns: []string{"note", "tags"}, Batches: [][]rows.Row{table}}
	// A client that is slow for a second costs another read of a page, so this leaves room for a few.
	if a := p.CheckLookup(tableT, c, table)[0]; a.Messages < 20 || a.Stats.BytesRead > 5*int(stored.Size()) {
		t.Errorf("%d batches read %d bytes of a file of %d", a.Messages, a.Stats.BytesRead, stored.Size())
	}
	c.Align, c.Batches = true, [][]rows.Row{slices.Concat(table[100:], table[70:90], table[:20], table[65:66])}
	p.CheckLookup(tableT, c, table)
}
