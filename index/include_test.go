package index_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine"
	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/memory"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/wire"
	"github.com/lakeflight/lakeflight/internal/work"
)

var coveringAll = onID.With("include", "*")

// filesForItems fetches some columns of the first items, by a lookup and by a filter, and counts the files that takes.
func filesForItems(p *enginetest.Harness, r enginetest.Request, table []rows.Row, columns ...string) int {
	p.T.Helper()
	c := enginetest.LookupCase{On: tables.Columns[:1], Columns: columns, Align: true, Batches: [][]rows.Row{sample.Items(0, 30, 0)}}
	files := p.CheckLookup(r.With("require_index", true), c, table)[0].Stats.DataFilesRead
	read := p.Get(r.With("filter", "id IN ('k00003', 'k00004', 'k00017', 'absent')", "columns", columns))
	want := rows.Where(table, func(row rows.Row) bool {
		return slices.Contains([]any{sample.ID(3), sample.ID(4), sample.ID(17)}, row["id"])
	})
	rows.Same(p.T, "a read", read.Rows, rows.Project(want, columns...))
	return files + read.Stats.DataFilesRead
}

func TestIncludedColumnsComeFromNoFile(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		expect.Equal(t, "included", p.CreateIndex(onID.With("include", []string{"NOTE", "ts"})).Include, []string{"note", "ts"})
		expect.Equal(t, "files", filesForItems(p, tableT, table.Live(), "ts", "_position", "id", "_file", "note"), 0)
		expect.Equal(t, "files are read for another column", filesForItems(p, tableT, table.Live(), "note", "size") > 0, true)
		for filter, want := range map[string]bool{"id = 'k00007' AND ts = 1": true, "id = 'k00007' AND size = 7": false} {
			request := tableT.With("filter", filter, "columns", []string{"note"})
			got := p.Get(request)
			rows.Same(t, filter, got.Rows, []rows.Row{{"note": "7@1"}})
			expect.Equal(t, "no file is read", got.Stats.DataFilesRead == 0, want)
			expect.Equal(t, "explained as included", enginetest.Act[wire.Explanation](p, "explain", request).Splits[0].Included, want)
		}

		p.CreateIndex(coveringAll)
		expect.Equal(t, "files", filesForItems(p, tableT, table.Live(), rows.Names(sample.Schema)[:5]...), 0)
		table.Hide(sample.EveryNth(2))
		filesForItems(p, tableT, table.Live(), "note", "color")
	})
}

func TestChangingWhatIsIncludedLeavesNoGap(t *testing.T) {
	f := sample.NewFolder(t, 2)
	p := enginetest.Start(t, f.Dir, enginetest.NoCache)
	bare := p.CreateIndex(onID)
	other := enginetest.StartConfig(t, p.Config, enginetest.NoCache)
	other.CheckFolder(f, required)

	// A share of this many has no file, so only the definition changes.
	state := p.CreateIndex(onID.With("include", "note", "part", 0, "parts", math.MaxInt32))
	expect.Equal(t, "state", state.Summary(), "behind 0/2")
	expect.Equal(t, "files are read meanwhile", filesForItems(p, tableT, f.Rows, "note") > 0, true)
	expect.Equal(t, "included, as another server syncs", other.SyncIndex(onID).Include, []string{"note"})
	expect.Equal(t, "included, after a call that does not say", p.CreateIndex(onID).Include, []string{"note"})
	expect.Equal(t, "files", filesForItems(p, tableT, f.Rows, "note"), 0)
	expect.Equal(t, "segments", len(enginetest.Segments(t, p.Config.IndexDir)), 1)

	p.CreateIndex(coveringAll.With("part", 0, "parts", math.MaxInt32))
	expect.Equal(t, "files, for a column that was included before", filesForItems(p, tableT, f.Rows, "note"), 0)

	state = p.SyncIndex(onID.With("include", []string{}))
	expect.Equal(t, "state", []any{state.Summary(), len(state.Include), state.Bytes < bare.Bytes+100}, []any{"ready 2/2", 0, true})
	expect.Equal(t, "the index still has a value", enginetest.Holds(p.Config.IndexDir, "17@1"), false)
	filesForItems(other, tableT, f.Rows, "note")
}

func TestBadIncludeIsRefused(t *testing.T) {
	p := enginetest.Start(t, sample.NewFolder(t, 1).Dir)
	for mention, include := range map[string]any{
		`no column "nota"`: "nota", "twice": []string{"note", "note"}, "other names": []string{"*", "note"},
	} {
		expect.Error(t, p.ActionError("create_index", onID.With("include", include)), fault.Invalid, mention)
	}
	expect.Equal(t, "indexes", len(p.Describe().Indexes), 0)
	p.CreateIndex(coveringAll)
	expect.Error(t, p.ActionError("drop_index", onID.With("include", "note")), fault.NotFound, `includes ["*"]`)
	expect.NoError(t, p.ActionError("drop_index", coveringAll))
}

func TestIncludedColumnsFollowTheSchema(t *testing.T) {
	eachChanging(t, func(t *testing.T, p *enginetest.Harness, table changing) {
		p.CreateIndex(onID.With("include", []string{"note", "ts"}))
		table.Rename("note", "remark", "ts", "size", "size", "ts")
		expect.Equal(t, "included", checkSync(p, 0, 10).Include, []string{"remark", "size"})
		expect.Equal(t, "files", filesForItems(p, tableT, table.Live(), "remark", "size"), 0)
		filesForItems(p, tableT, table.Live(), "ts")

		p.CreateIndex(coveringAll)
		before, old := tableT.With("version", p.Describe().Version), table.Live()
		table.ReplaceColumn("remark")
		expect.Equal(t, "state", p.Describe().Indexes[0].Summary(), "behind 0/10")
		filesForItems(p, tableT, table.Live(), "remark", "ts")
		expect.Equal(t, "files for the other columns", filesForItems(p, tableT, table.Live(), "size", "ts"), 0)
		expect.Equal(t, "files for the old version", filesForItems(p, before, old, "remark"), 0)
		checkSync(p, 10, 10)
		expect.Equal(t, "files", filesForItems(p, tableT, table.Live(), "remark", "ts"), 0)
		expect.Equal(t, "files are read for the old version", filesForItems(p, before, old, "remark") > 0, true)
	})
}

func TestFloatKeysComeBackAsTheyAreStored(t *testing.T) {
	dir, key := filepath.Join(t.TempDir(), "t"), rows.Field("k", arrow.PrimitiveTypes.Float64)
	stored := []rows.Row{{"k": math.Copysign(0, -1), "v": "minus"}, {"k": 0.0, "v": "plus"}}
	tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), rows.Schema(key, rows.Field("v", rows.Text)), stored, tables.Layout{})
	p := enginetest.Start(t, dir, enginetest.NoCache)
	p.CreateIndex(tableT.With("on", "k", "include", "v"))
	got := p.Lookup(tableT.With("columns", []string{"*"}), sample.Keys(key.Type, 0.0))
	expect.Equal(t, "rows and files", []int{len(got.Rows), got.Stats.DataFilesRead}, []int{2, 0})
	for _, found := range got.Rows {
		row := found["row"].(rows.Row)
		expect.Equal(t, "the sign", math.Signbit(row["k"].(float64)), row["v"] == "minus")
	}
}

// wideTable returns a harness whose backlog holds a few of the table's rows.
func wideTable(t *testing.T, backlog int64) (*enginetest.Harness, []rows.Row) {
	all, dir := sample.Items(0, 60, 1), filepath.Join(t.TempDir(), "t")
	for i, row := range all {
		row["note"] = strings.Repeat(fmt.Sprint(i, "."), i*500)
	}
	table := tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), sample.Schema, all, tables.Layout{})
	p := enginetest.Start(t, dir, enginetest.NoCache, func(env *work.Env) { env.Backlog, env.BatchBytes = memory.NewBacklog(backlog), 256<<10 })
	p.CreateIndex(coveringAll)
	return p, table
}

func TestValuesPastTheRoomAreReadAgainFromTheIndex(t *testing.T) {
	p, table := wideTable(t, 512<<10)
	expect.Equal(t, "files", filesForItems(p, tableT, table, "note", "size"), 0)
	p, table = wideTable(t, 256)
	expect.Equal(t, "files are read without room to list the values", filesForItems(p, tableT, table, "note", "size") > 0, true)
}

func TestSegmentLostBetweenTheBatchesOfAnAnswer(t *testing.T) {
	const backlog = 512 << 10
	for name, lose := range map[string]func(*testing.T, string){
		"deleted": func(t *testing.T, file string) { expect.NoError(t, os.Remove(file)) },
		"zeroed": func(t *testing.T, file string) {
			tables.Rewrite(t, file, func(data []byte) []byte { return make([]byte, len(data)) })
		},
	} {
		for _, call := range []string{"lookup", "read"} {
			t.Run(name+" in a "+call, func(t *testing.T) {
				p, table := wideTable(t, backlog)
				var notes []string
				take := func(batch engine.Batch) error {
					expect.Equal(t, "the backlog is within its size", p.Engine.Env.Backlog.Used() <= backlog, true)
					if notes == nil {
						lose(t, enginetest.Segments(t, p.Config.IndexDir)[0])
					}
					values := batch.Columns[len(batch.Columns)-1]
					if call == "lookup" {
						values = values.Children[0]
					}
					for i := range batch.Rows {
						notes = append(notes, string(values.Bytes(i)))
					}
					return nil
				}
				request := wire.Request{Table: "t", Columns: []string{"note"}}
				if call == "lookup" {
					l, err := p.Engine.Lookup(p.Ctx, request)
					expect.NoError(t, err)
					expect.NoError(t, l.Answer(p.Ctx, sample.IDs(0, 60), func(batch engine.Batch, _ *wire.Stats) error { return take(batch) }))
				} else {
					var ids []string
					for i := range table {
						ids = append(ids, sample.ID(i))
					}
					request.Filter = "id IN ('" + strings.Join(ids, "', '") + "')"
					r, err := p.Engine.Read(p.Ctx, request)
					expect.NoError(t, err)
					_, err = r.Run(p.Ctx, take)
					expect.NoError(t, err)
				}
				var want []string
				for _, row := range table {
					want = append(want, row["note"].(string))
				}
				expect.Equal(t, "each note came once", slices.Equal(slices.Sorted(slices.Values(notes)), slices.Sorted(slices.Values(want))), true)
				expect.Equal(t, "state", p.Describe().Indexes[0].State, "behind")
			})
		}
	}
}

func TestLargeDirectoryComesOutOfTheCache(t *testing.T) {
	const groups, lineBytes = 400, 48
	all, dir := sample.Items(0, groups, 1), filepath.Join(t.TempDir(), "t")
	for _, row := range all {
		row["note"] = strings.Repeat(".", 17<<10) // so that no two share a group
	}
	tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), sample.Schema, all, tables.Layout{Dictionary: true})
	builder := enginetest.Start(t, dir)
	builder.CreateIndex(coveringAll)
	restarted := enginetest.StartConfig(t, builder.Config)
	restarted.Describe()
	for _, p := range []*enginetest.Harness{builder, restarted} {
		cache := p.Engine.Env.Cache
		expect.Equal(t, "the directory is counted", cache.Capacity()-cache.Size() >= groups*lineBytes, true)
	}
}

func TestFirstNewSegmentRaisesTheVersionOfADefinition(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir)
	p.CreateIndex(onID)
	p.Stop()
	file := filepath.Join(filepath.Dir(enginetest.Segments(t, p.Config.IndexDir)[0]), "definition.json")
	tables.Rewrite(t, file, func(data []byte) []byte {
		return []byte(strings.Replace(string(data), `"version":2`, `"version":1`, 1))
	})
	p = enginetest.StartConfig(t, p.Config)
	for _, want := range []int{1, 2} {
		p.SyncIndex(onID)
		var definition struct{ Version int }
		data, err := os.ReadFile(file)
		expect.NoError(t, err)
		expect.NoError(t, json.Unmarshal(data, &definition))
		expect.Equal(t, "version", definition.Version, want)
		p.CheckFolder(f, required)
		f.Add()
	}
}
