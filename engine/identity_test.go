package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// The files of these tests differ in their values alone: their names and sizes are the same each time.

var twinSchema = rows.Schema(rows.Field("id", rows.Long), rows.Field("tag", rows.Text))

func twinRows(round, count int) (all []rows.Row) {
	for i := range count {
		all = append(all, rows.Row{"id": int64(100*round + i), "tag": fmt.Sprintf("round %d, row %06d", round, i)})
	}
	return all
}

// twinWriters each make a table in an empty folder, with another id in each round.
var twinWriters = map[string]func(t *testing.T, dir string, round int, all []rows.Row){
	"parquet": func(t *testing.T, dir string, _ int, all []rows.Row) {
		path, moment := filepath.Join(dir, "data.parquet"), time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		tables.WriteParquet(t, path, twinSchema, all, tables.Layout{GroupRows: 1000})
		expect.NoError(t, os.Chtimes(path, moment, moment))
	},
	"delta": func(t *testing.T, dir string, round int, all []rows.Row) {
		tables.WriteParquet(t, filepath.Join(dir, "data.parquet"), twinSchema, all, tables.Layout{GroupRows: 1000})
		info, err := os.Stat(filepath.Join(dir, "data.parquet"))
		expect.NoError(t, err)
		schema, err := json.Marshal(`{"type":"struct","fields":[{"name":"id","type":"long","nullable":true},{"name":"tag","type":"string","nullable":true}]}`)
		expect.NoError(t, err)
		tables.WriteFile(t, filepath.Join(dir, "_delta_log/00000000000000000000.json"), fmt.Appendf(nil, `{"protocol":{"minReaderVersion":1}}
{"metaData":{"id":"table-%d","format":{"provider":"parquet"},"schemaString":%s}}
{"add":{"path":"data.parquet","size":%d,"modificationTime":1}}`, round, schema, info.Size()))
	},
	"iceberg": func(t *testing.T, dir string, round int, all []rows.Row) {
		w := sample.IcebergAt(t, dir)
		w.Metadata["table-uuid"] = fmt.Sprint("00000000-0000-0000-0000-00000000000", round)
		w.Commit(tables.IcebergFile{Rows: all, Layout: tables.Layout{GroupRows: 1000}})
	},
}

func TestTableMadeAgainWithTheSameFileNamesSharesNothing(t *testing.T) {
	for name, write := range twinWriters {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "t")
			config := enginetest.Config{Tables: []string{dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
			write(t, dir, 1, twinRows(1, 10))
			running := enginetest.StartConfig(t, config)
			running.CreateIndex(onID)
			fetch, keys := onID.With("columns", []string{"id", "tag"}), sample.Keys(rows.Long, int64(103), int64(203), int64(303))
			verify := func(p *enginetest.Harness, r enginetest.Request, round int) {
				t.Helper()
				rows.Same(t, "a fetch", rows.Project(p.Lookup(r, keys).Rows, "row"), []rows.Row{{"row": twinRows(round, 10)[3]}})
				rows.Same(t, "a read", p.Read(tableT).Rows, twinRows(round, 10))
			}
			verify(running, fetch, 1)
			for round := 2; round <= 3; round++ {
				_, tickets := running.Plan(tableT)
				expect.NoError(t, os.RemoveAll(dir))
				write(t, dir, round, twinRows(round, 10))
				verify(running, fetch, round)
				verify(enginetest.StartConfig(t, config), fetch, round)
				_, err := running.TryGet(tickets[0])
				expect.Precondition(t, err, "snapshot expired")
				expect.Equal(t, "the index", running.SyncIndex(onID).State, "ready")
				verify(running, fetch.With("require_index", true), round)
			}
		})
	}
}

func TestOpenLookupTakesNoRowFromTheTableThatReplacedItsOwn(t *testing.T) {
	for name, write := range twinWriters {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "t")
			write(t, dir, 1, twinRows(1, 10))
			p := enginetest.Start(t, dir)
			p.CreateIndex(onID)
			stream := p.OpenLookup(onID.With("columns", []string{"tag"}))
			tables.AwaitDiskClock(t)
			expect.NoError(t, os.RemoveAll(dir))
			write(t, dir, 2, twinRows(2, 10))
			_, err := stream.Answer(sample.Keys(rows.Long, int64(103)))
			expect.Precondition(t, err, "snapshot expired")
		})
	}
}
