package server

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// The files of these tests differ in their values alone: their names and sizes are the same each time.

var twinSchema = rows.Schema(rows.Field("id", longType), rows.Field("tag", textType))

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
		check(t, os.Chtimes(path, moment, moment))
	},
	"delta": func(t *testing.T, dir string, round int, all []rows.Row) {
		tables.WriteParquet(t, filepath.Join(dir, "data.parquet"), twinSchema, all, tables.Layout{GroupRows: 1000})
		info, err := os.Stat(filepath.Join(dir, "data.parquet"))
		check(t, err)
		schema, err := json.Marshal(`{"type":"struct","fields":[{"name":"id","type":"long","nullable":true},{"name":"tag","type":"string","nullable":true}]}`)
		check(t, err)
		tables.WriteFile(t, filepath.Join(dir, "_delta_log/00000000000000000000.json"), fmt.Appendf(nil, `{"protocol":{"minReaderVersion":1}}
{"metaData":{"id":"table-%d","format":{"provider":"parquet"},"schemaString":%s}}
{"add":{"path":"data.parquet","size":%d,"modificationTime":1}}`, round, schema, info.Size()))
	},
	"iceberg": func(t *testing.T, dir string, round int, all []rows.Row) {
		w := icebergAt(t, dir)
		w.Metadata["table-uuid"] = fmt.Sprint("00000000-0000-0000-0000-00000000000", round)
		w.Commit(tables.IcebergFile{Rows: all, Layout: tables.Layout{GroupRows: 1000}})
	},
}

func TestTableMadeAgainWithTheSameFileNamesSharesNothing(t *testing.T) {
	for name, write := range twinWriters {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "t")
			config := Config{Tables: []string{dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
			write(t, dir, 1, twinRows(1, 10))
			running := serveConfig(t, config)
			running.createIndex(onID)
			fetch, keys := onID.with("columns", []string{"id", "tag"}), keysOf(longType, int64(103), int64(203), int64(303))
			verify := func(p *peer, r request, round int) {
				t.Helper()
				rows.Same(t, "a fetch", rows.Project(p.lookup(r, keys).rows, "row"), []rows.Row{{"row": twinRows(round, 10)[3]}})
				rows.Same(t, "a read", p.read(tableT).rows, twinRows(round, 10))
			}
			verify(running, fetch, 1)
			for round := 2; round <= 3; round++ {
				_, tickets := running.plan(tableT)
				check(t, os.RemoveAll(dir))
				write(t, dir, round, twinRows(round, 10))
				verify(running, fetch, round)
				verify(serveConfig(t, config), fetch, round)
				_, err := running.tryGet(tickets[0])
				wantPrecondition(t, err, "snapshot expired")
				equal(t, "the index", running.syncIndex(onID).State, "ready")
				verify(running, fetch.with("require_index", true), round)
			}
		})
	}
}

func TestOpenLookupTakesNoRowFromTheTableThatReplacedItsOwn(t *testing.T) {
	for name, write := range twinWriters {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "t")
			write(t, dir, 1, twinRows(1, 10))
			p := serve(t, dir)
			p.createIndex(onID)
			e := p.exchange(p.ctx, onID.with("columns", []string{"tag"}))
			stream, err := p.answers(e, 0)
			check(t, err)
			settle()
			check(t, os.RemoveAll(dir))
			write(t, dir, 2, twinRows(2, 10))
			e.write(keysOf(longType, int64(103)))
			_, err = stream.next()
			wantPrecondition(t, err, "snapshot expired")
		})
	}
}

func TestKeysMatchTheirColumnsByName(t *testing.T) {
	dir := t.TempDir()
	schema := rows.Schema(rows.Field("src", longType), rows.Field("dst", longType), rows.Field("note", textType))
	tables.WriteParquet(t, filepath.Join(dir, "t/0.parquet"), schema, []rows.Row{
		{"src": int64(1), "dst": int64(2), "note": "1 to 2"}, {"src": int64(2), "dst": int64(1), "note": "2 to 1"},
	}, tables.Layout{})
	p, r := serve(t, dir), tableT.with("on", []string{"src", "dst"}, "columns", []string{"note"})
	oneThenTwo := func(names [2]string) arrow.RecordBatch {
		return rows.ToBatch(rows.Schema(rows.Field(names[0], longType), rows.Field(names[1], longType)), []rows.Row{{names[0]: int64(1), names[1]: int64(2)}})
	}
	for names, want := range map[[2]string]string{
		{"src", "dst"}: "1 to 2", {"dst", "src"}: "2 to 1", {"DST", "Src"}: "2 to 1", {"a", "b"}: "1 to 2", {"src", "b"}: "1 to 2",
	} {
		rows.Same(t, fmt.Sprint(names), rows.Project(p.lookup(r, oneThenTwo(names)).rows, "row"), []rows.Row{{"row": rows.Row{"note": want}}})
	}
	for _, names := range [][2]string{{"dst", "b"}, {"a", "src"}, {"src", "SRC"}} {
		_, err := p.tryLookup(r, oneThenTwo(names))
		wantError(t, err, codes.InvalidArgument, names[0], names[1])
	}
}
