package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

func cached(t *testing.T, root string) enginetest.Config {
	return enginetest.Config{Tables: []string{root}, CacheDir: t.TempDir(), NoBackgroundSync: true}
}

// Every read and lookup of a case is first answered from the table, and after a restart from the copies.
func TestJavaWrittenTablesFromTheDiskCache(t *testing.T) {
	for _, format := range []string{"hudi", "paimon", "iceberg", "delta"} {
		enginetest.ForJavaCases(t, format+"/*", func(plain *enginetest.Harness, dir string, c enginetest.JavaCase) {
			p := enginetest.StartConfig(plain.T, cached(plain.T, plain.Config.Tables[0]), anySize)
			for range 2 {
				for _, read := range c.Reads {
					checkJavaRead(p, dir, c, read)
				}
				if strings.Contains(p.Log.String(), "disk cache") {
					p.T.Error(p.Log)
				}
				p = p.Restart(anySize)
			}
		})
	}
}

// anySize has even the smallest log block copied.
func anySize(env *work.Env) { env.MinShare = 1 }

func checkJavaRead(p *enginetest.Harness, dir string, c enginetest.JavaCase, read enginetest.JavaRead) {
	r := read.Request.With("table", "t")
	if read.Error != "" || r["since"] != nil || r["filter"] != nil {
		return
	}
	schema, want, _ := read.Expected(p.T, dir)
	placed := p.Get(r.With("columns", append(rows.Names(schema), "_file", "_position"))).Rows
	rows.Same(p.T, r.String(), rows.Project(placed, rows.Names(schema)...), want)
	if len(c.Lookups) > 0 && schema.HasField(c.Lookups[0][0]) {
		p.CheckLookup(r, enginetest.EveryKey(schema, c.Lookups[0], want, false), placed)
	}
}

// fetchItems checks a lookup of some columns of every step-th row, and returns the bytes of data files that it read.
func fetchItems(p *enginetest.Harness, table []rows.Row, step int, columns ...string) int {
	p.T.Helper()
	var keys []any
	var want, got []rows.Row
	for i := 0; i < len(table); i += step {
		keys, want = append(keys, table[i]["id"]), append(want, table[i])
	}
	a := p.Lookup(tableT.With("on", "id", "columns", append(columns, "id")), sample.Keys(arrow.BinaryTypes.String, keys...))
	for _, row := range a.Rows {
		got = append(got, row["row"].(rows.Row))
	}
	rows.Same(p.T, "fetched rows", got, rows.Project(want, append(columns, "id")...))
	return a.Stats.BytesRead
}

func TestFetchAfterARestartReadsOnlyTheFooter(t *testing.T) {
	root := filepath.Join(t.TempDir(), "t")
	table := sample.WriteItems(t, root, "0.parquet", 0, 5000)
	p := enginetest.StartConfig(t, cached(t, root))
	p.CreateIndex(tableT.With("on", "id"))
	fetchItems(p, table[:1], 1, "note", "size", "ts")

	p = p.Restart()
	fetchItems(p, table[:1], 1, "note", "size", "ts")
	expect.Equal(t, "bytes read for other rows of the stretch", fetchItems(p, table, 7, "note", "size", "ts"), 0)
	expect.Equal(t, "bytes read for fewer columns, in another order", fetchItems(p, table, 1, "ts", "note"), 0)
	expect.Equal(t, "a column that was never fetched is read", fetchItems(p, table, 7, "color") > 0, true)
}

// Rows of a megabyte go two to a copy, so that a fetch finds some of its rows copied and others not.
func TestFetchJoinsCopiedRowsWithOthers(t *testing.T) {
	root, table := filepath.Join(t.TempDir(), "t"), sample.Items(0, 24, 1)
	for i, row := range table {
		if i != 7 {
			row["note"] = strings.Repeat(sample.ID(i), 150<<10)
		}
	}
	tables.WriteParquet(t, filepath.Join(root, "0.parquet"), sample.Schema, table, tables.Layout{})
	p := enginetest.StartConfig(t, cached(t, root), enginetest.WithoutCache(t))
	p.CreateIndex(tableT.With("on", "id"))
	for _, step := range []int{9, 5, 1} {
		fetchItems(p, table, step, "note")
		p.FillDiskCache()
	}
	info, err := os.Stat(filepath.Join(root, "0.parquet"))
	expect.NoError(t, err)
	expect.Equal(t, "all but the footer is copied", fetchItems(p, table, 1, "note") < int(info.Size()/2), true)
}

func TestRewrittenFileIsNotAnsweredFromItsCopy(t *testing.T) {
	root := filepath.Join(t.TempDir(), "t")
	p := enginetest.StartConfig(t, cached(t, filepath.Dir(root)))
	for ts := range int64(3) {
		table := sample.Items(0, 50, ts)
		tables.AwaitDiskClock(t)
		tables.WriteParquet(t, filepath.Join(root, "0.parquet"), sample.Schema, table, tables.Layout{})
		p = p.Restart()
		fetchItems(p, table, 1, "ts")
	}
}

func TestSnapshotAfterARestartMergesNothingAndDecodesNoLog(t *testing.T) {
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 200, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(100, 900, 2)).Commit()
	p := enginetest.StartConfig(t, cached(t, h.Dir), anySize)
	p.CheckRead(tableT, h.Snapshot(tables.Latest))

	p = p.Restart(anySize)
	p.Plan(tableT)
	expect.Equal(t, "files read", p.Get(tableT).Stats.DataFilesRead, 1)
	p.CheckRead(tableT, h.Snapshot(tables.Latest))
	h.Begin().Log("a/g", sample.Upserts(50, 150, 3)).Commit()
	p.CheckRead(tableT, h.Snapshot(tables.Latest))
}

func TestDamagedDiskCacheChangesNoAnswerAndMendsItself(t *testing.T) {
	root := t.TempDir()
	lake := sample.NewLake(t, root)
	p, r := enginetest.StartConfig(t, cached(t, root), anySize), rand.New(rand.NewPCG(1, 0))
	ask := func() {
		for _, table := range lake {
			expect.NoError(t, p.TryReadLake(table, table.Rows()))
			expect.NoError(t, p.TryFetchLake(table, table.Rows()))
		}
		p.FillDiskCache()
	}
	for round := range expect.Size(30, 6) {
		if ask(); round%2 == 0 {
			p = p.Restart(anySize)
		}
		enginetest.DamageFiles(r, p.Config.CacheDir, 0.7)
		if round%5 == 4 {
			lake[round/5%len(lake)].Commit()
			lake[round/5%len(lake)].Commit = func() {}
		}
	}
	expect.NoError(t, os.RemoveAll(p.Config.CacheDir))
	ask()
	p = p.Restart(anySize)
	ask()
	filled := p.Engine.Env.Disk.Stats().Bytes
	p = p.Restart(anySize)
	ask()
	stats := p.Engine.Env.Disk.Stats()
	expect.Equal(t, fmt.Sprintf("all is found again: %+v", stats), stats.Hits > 0 && stats.Bytes == filled, true)
}

// Before version 8, a log's name has no instant of its own, so the write after a restore gets the same name.
func TestLogThatIsWrittenAgainUnderItsNameIsAnotherLog(t *testing.T) {
	h := sample.NewHudi(t, 6)
	h.Begin().Base("a/g", sample.Items(0, 40, 1)).Commit()
	undone := h.Begin().Log("a/g", sample.Upserts(10, 20, 2))
	undone.Commit()
	p := enginetest.StartConfig(t, cached(t, h.Dir), anySize)
	p.CreateIndex(tableT)
	check := func() {
		want := h.Snapshot(tables.Latest)
		rows.Same(t, "a read", p.Get(tableT.With("columns", []string{"id", "ts"})).Rows, rows.Project(want, "id", "ts"))
		fetchItems(p, want, 1, "ts")
	}
	check()
	p.FillDiskCache()
	tables.AwaitDiskClock(t)
	undone.Restore()
	h.Begin().Log("a/g", sample.Upserts(20, 30, 3)).Commit()
	check()
	p = p.Restart(anySize)
	check()
}
