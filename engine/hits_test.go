package engine_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// One server sees every step, so lookups meet splits that are resolved, were resolved a few parts ago, or never were.
func TestLookupsFollowEachCommit(t *testing.T) {
	for seed := range 2 * seeds() {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			r, version := newRandom(seed), []int{6, 9, 10}[seed%3]
			h := &history{
				random: r, table: tables.NewHudi(t, filepath.Join(t.TempDir(), "t"), version, seed%4 != 3), version: version,
				room: 600, groups: []string{"a/g0", "b/g1"}, positions: oneOf(r, 0, 0, 8, 10, 10),
			}
			first := h.table.Begin().Base("a/g0", r.rows(70, r.oneIn(2)))
			if r.oneIn(3) {
				h.log(first, "b/g1")
			} else {
				first.Base("b/g1", r.rows(70, true))
			}
			h.commit(first)
			p := enginetest.StartConfig(t, enginetest.Config{Tables: []string{h.table.Dir}, NoBackgroundSync: seed%5 > 0})
			r.createIndexes(p)
			for range 10 {
				h.step()
				want := h.table.Snapshot(tables.Latest)
				if r.oneIn(2) {
					p.CreateIndex(tableT.With("on", "id"))
				}
				p.CheckLookup(tableT, r.lookup(tables.HudiSchema, []string{"id"}), want)
				if r.oneIn(3) {
					p.CheckLookup(tableT, r.lookup(tables.HudiSchema, []string{"color"}), want)
				}
				if r.oneIn(4) {
					p.CheckRead(tableT, want)
				}
			}
		})
	}
}

func TestLookupResolvesNoSplitAfterARestartOrACommit(t *testing.T) {
	for _, positions := range []bool{false, true} {
		h := sample.NewHudi(t, 9)
		update := func(first, end int, ts int64) {
			block := sample.Upserts(first, end, ts)
			for row := first; row < end && positions; row++ {
				block.Positions = append(block.Positions, uint64(row))
			}
			h.Begin().Roll("a/g").Log("a/g", block).Commit()
		}
		h.Begin().Base("a/g", sample.Items(0, 3000, 1)).Commit()
		update(1000, 3000, 2)
		config := enginetest.Config{Tables: []string{h.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
		enginetest.StartConfig(t, config).CreateIndex(tableT)

		p := enginetest.StartConfig(t, config)
		var positionsRead int
		if positions {
			positionsRead = 1
		}
		expect.Equal(t, "files read for keys that no log has", p.CheckIDs(tableT, 0, 10, h.Snapshot(tables.Latest)).DataFilesRead, positionsRead)
		p.CheckRead(tableT, h.Snapshot(tables.Latest))
		update(0, 5, 3)
		expect.Equal(t, "files read after a commit", p.CheckIDs(tableT, 990, 1010, h.Snapshot(tables.Latest)).DataFilesRead, 1)
		p.CheckIDs(tableT, 0, 10, h.Snapshot(tables.Latest))
	}
}

func TestFirstFetchFromAnIndexedLogReadsLittleOfIt(t *testing.T) {
	const count = 12_000
	h := sample.NewHudi(t, 9)
	h.Begin().Base("a/g", sample.Items(0, 1, 1)).Commit()
	h.Begin().Log("a/g", sample.Upserts(1, count, 2)).Commit()
	config := enginetest.Config{Tables: []string{h.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
	table := h.Snapshot(tables.Latest)
	fetch := func(first, end int) int {
		c := enginetest.LookupCase{On: []arrow.Field{rows.Field("id", rows.Text)}, Columns: []string{"id", "note"}, Batches: [][]rows.Row{sample.Items(first, end, 0)}}
		return enginetest.StartConfig(t, config).CheckLookup(tableT, c, table)[0].Stats.BytesRead
	}
	enginetest.StartConfig(t, config).CreateIndex(tableT)
	all := fetch(0, count)
	for _, first := range []int{1, count / 2, count - 3} {
		if few := fetch(first, first+3); few > all/8 {
			t.Errorf("rows from %d on cost %d bytes, and all rows %d", first, few, all)
		}
	}
}

// A writer can change a row's key column and keep its record key. The index then has its records under two values.
func TestLookupWhereTheKeyColumnIsNotTheRecordKey(t *testing.T) {
	for _, changed := range []string{"log", "base"} {
		for _, logIndexed := range []bool{false, true} {
			h, base, log := sample.NewHudi(t, 9), sample.Items(0, 2, 1), sample.Upserts(0, 1, 2)
			odd, want := log.Rows[0], map[int][]string{0: nil, 1: {"1@1"}, 7: {"0@2"}}
			if changed == "base" {
				odd, want = base[0], map[int][]string{0: {"0@2"}, 1: {"1@1"}, 7: nil}
			}
			odd["_hoodie_record_key"], odd["id"] = sample.ID(0), sample.ID(7)
			h.Begin().Base("a/g", base).Commit()
			config := enginetest.Config{Tables: []string{h.Dir}, IndexDir: t.TempDir(), NoBackgroundSync: true}
			builder := enginetest.StartConfig(t, config)
			builder.CreateIndex(tableT)
			if h.Begin().Log("a/g", log).Commit(); logIndexed {
				builder.CreateIndex(tableT)
			}
			for key, wanted := range want {
				answers, err := enginetest.StartConfig(t, config).TryLookup(tableT.With("columns", []string{"note"}), sample.IDs(key, key+1))
				expect.NoError(t, err)
				var got []string
				for _, row := range answers[0].Rows {
					got = append(got, row["row"].(rows.Row)["note"].(string))
				}
				expect.Equal(t, fmt.Sprintf("key %d, changed in the %s, log indexed: %t", key, changed, logIndexed), got, wanted)
			}
		}
	}
}

// Reading a table resolves its splits, so these lookups go to a server that has read nothing.
func TestJavaWrittenTablesResolveOnlyTheirHits(t *testing.T) {
	enginetest.ForJavaCases(t, "hudi/*", func(reader *enginetest.Harness, dir string, c enginetest.JavaCase) {
		if c.Reads[0].Error != "" {
			return
		}
		schema, want, _ := c.Reads[0].Expected(reader.T, dir)
		placed := reader.Get(tableT.With("columns", []string{"*", "_file", "_position"})).Rows
		if !slices.Contains(c.Needs, "external") {
			schema = enginetest.WithMetaColumns(schema, want)
		}
		rows.Same(reader.T, "the snapshot", rows.Project(placed, rows.Names(schema)...), want)
		config := enginetest.Config{Tables: reader.Config.Tables, IndexDir: reader.T.TempDir(), NoBackgroundSync: true}
		for _, on := range c.Lookups {
			enginetest.StartConfig(reader.T, config).CreateIndex(tableT.With("on", on))
			enginetest.StartConfig(reader.T, config).CheckLookup(tableT, enginetest.EveryKey(schema, on, want, false), placed)
		}
	})
}
