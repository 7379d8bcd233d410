package paimon_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestPaimonBucketsThatTheWriterHashedItsOwnWay(t *testing.T) {
	schema := rows.Schema(rows.Field("k", rows.Long), rows.Field("v", rows.Text))
	// The bounds of some of these tables lie, by chance, where Java would put them.
	for seed := range expect.Size[uint64](24, 3) {
		random, buckets := rand.New(rand.NewPCG(seed, 0)), 2+int(seed%2)
		key := [][]string{{"k"}, {}}[seed/2%2]
		table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, key, map[string]string{"bucket": fmt.Sprint(buckets), "bucket-key": "k"})
		file := sample.KeyValues(0, 1, "a", random.Int64N(10), 10, 11, 12, 13, 14+random.Int64N(10))
		file.Bucket = random.IntN(buckets)
		table.Commit(file)
		p := enginetest.Start(t, table.Dir)
		p.WantKeyValues(tableT.With("filter", "k = 10"), 10, "a")
		for _, k := range []int64{11, 12, 13} {
			expect.Equal(t, fmt.Sprint("rows of key ", k, " with seed ", seed), len(p.Lookup(tableT.With("on", "k"), sample.Keys(rows.Long, k)).Rows), 1)
		}
	}
}

func TestPaimonTextBoundsThatTheWriterCut(t *testing.T) {
	table := sample.KeyValueTable(t, rows.Text, "")
	file := sample.KeyValues(0, 1, "abcdef", 1)
	file.Recorded = sample.KeyValues(0, 1, "abc", 1).Rows
	table.Commit(file)
	enginetest.Start(t, table.Dir).WantKeyValues(tableT.With("filter", "v = 'abcdef'"), 1, "abcdef")
}

func TestPaimonListaggFollowsTheRelease(t *testing.T) {
	const all, nonEmpty, nonBlank = "a,, ,b", "a, ,b", "a,b"
	write := func(marks map[string]any, history ...any) string {
		table := sample.KeyValueTable(t, rows.Text, aggregating+"listagg")
		table.Marks = marks
		commitHistory(table, history...)
		return table.Dir
	}
	by := func(release string) enginetest.Request {
		return tableT.With("options", map[string]string{"paimon.release": release})
	}
	enginetest.Start(t, write(map[string]any{"logOffsets": map[string]any{}}, "a", "", " ", "b")).WantKeyValues(tableT, 1, all)
	enginetest.Start(t, write(map[string]any{"uuid": "1"}, "a", "", " ", "b")).WantKeyValues(tableT, 1, nonBlank)
	enginetest.Start(t, write(nil, "a", nil, "b")).WantKeyValues(tableT, 1, "a,b")

	untold := write(nil, "a", "", " ", "b")
	p := enginetest.Start(t, untold)
	expect.Error(t, p.ReadError(tableT), fault.Unsupported, "paimon.release")
	expect.Error(t, p.TryPlan(by("old")), fault.Invalid, "paimon.release")
	for release, want := range map[string]string{"0.9": all, "1.3.1": all, "1.4": nonEmpty, "2.0": nonBlank} {
		p.WantKeyValues(by(release), 1, want)
	}
	enginetest.StartConfig(t, enginetest.Config{Tables: []string{untold}, TableOptions: []string{"paimon.release=1.0"}}).WantKeyValues(tableT, 1, all)
}

func TestPaimonDataEvolution(t *testing.T) {
	names := []string{"id", "n", "m"}
	schema := rows.Schema(rows.Field("id", rows.Long), rows.Field("n", rows.Long), rows.Field("m", rows.Long))
	for seed := range expect.Size[uint64](4, 1) {
		random := rand.New(rand.NewPCG(seed, 1))
		table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, []string{},
			map[string]string{"bucket": "-1", "row-tracking.enabled": "true", "data-evolution.enabled": "true", "deletion-vectors.enabled": "true"})
		p := enginetest.Start(t, table.Dir)
		// The model holds the rows of each range of row ids. The last of each is deleted.
		const perRange = 6
		var model [][]rows.Row
		for commit := range int64(10) {
			at := random.IntN(min(len(model)+1, 3))
			file := tables.PaimonFile{FirstRowID: new(int64(at * perRange)), Layout: tables.Layout{GroupRows: 2}}
			if at == len(model) {
				model, file.Deleted = append(model, make([]rows.Row, perRange)), []uint32{perRange - 1}
			}
			columns := names
			if random.IntN(4) > 0 {
				columns = [][]string{{"id"}, {"n"}, {"m"}, {"id", "m"}, {"n", "m"}}[random.IntN(5)]
				file.Columns = columns
			}
			for i := range perRange {
				if model[at][i] == nil {
					model[at][i] = rows.Row{"id": nil, "n": nil, "m": nil}
				}
				row := rows.Row{tables.SequenceField: commit}
				for _, name := range columns {
					if row[name] = 10*commit + random.Int64N(10); random.IntN(5) == 0 {
						row[name] = nil
					}
					model[at][i][name] = row[name]
				}
				file.Rows = append(file.Rows, row)
			}
			table.Commit(file)
			var live []rows.Row
			for _, held := range model {
				live = append(live, held[:perRange-1]...)
			}
			if commit == 2 {
				p.CreateIndex(tableT.With("on", "id", "include", [][]string{{"*"}, {}}[seed%2]))
			}
			checkEvolved(p, live, 10*commit)
			if commit >= 2 {
				p.SyncIndex(tableT.With("on", "id"))
				checkEvolved(p, live, 10*commit)
			}
		}
	}
}

// checkEvolved reads, filters and looks up a table whose ids are under newest and ten.
func checkEvolved(p *enginetest.Harness, live []rows.Row, newest int64) {
	p.T.Helper()
	rows.Same(p.T, "all rows", p.Read(tableT).Rows, live)
	isNew := func(value any) bool { return value != nil && value.(int64) >= newest }
	for filter, passes := range map[string]func(rows.Row) bool{
		fmt.Sprint("n >= ", newest):                        func(row rows.Row) bool { return isNew(row["n"]) },
		fmt.Sprint("m IS NULL OR id >= ", newest):          func(row rows.Row) bool { return row["m"] == nil || isNew(row["id"]) },
		fmt.Sprint("id < ", newest, " AND m IS NOT NULL "): func(row rows.Row) bool { return row["id"] != nil && !isNew(row["id"]) && row["m"] != nil },
	} {
		rows.Same(p.T, filter, p.Read(tableT.With("filter", filter)).Rows, rows.Where(live, passes))
	}
	var keys []any
	for id := range newest + 10 {
		keys = append(keys, id)
	}
	var found []rows.Row
	for _, match := range p.Lookup(tableT.With("on", "id").With("columns", []string{"*"}), sample.Keys(rows.Long, keys...)).Rows {
		found = append(found, match["row"].(rows.Row))
	}
	rows.Same(p.T, "lookup", found, rows.Where(live, func(row rows.Row) bool { return row["id"] != nil }))
}

func TestPaimonIndexOutlastsUpdatesOfOtherColumns(t *testing.T) {
	table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), rows.Schema(rows.Field("k", rows.Long), rows.Field("v", rows.Text)), []string{},
		map[string]string{"bucket": "-1", "data-evolution.enabled": "true"})
	commit := func(file tables.PaimonFile, firstRowID int64, columns ...string) {
		file.FirstRowID, file.Columns = &firstRowID, columns
		table.Commit(file)
	}
	commit(sample.KeyValues(0, 1, "old", 1, 2), 0)
	p := enginetest.Start(t, table.Dir)
	p.CreateIndex(tableT.With("on", "k"))
	commit(sample.KeyValues(0, 2, "new", 1, 2), 0, "v")
	got := p.Lookup(tableT.With("on", "k").With("columns", []string{"v"}).With("require_index", true), sample.Keys(rows.Long, int64(2)))
	expect.Equal(t, "the row", got.Rows[0]["row"].(rows.Row), rows.Row{"v": "new"})

	commit(sample.KeyValues(0, 3, "astride", 1, 2), 1, "v")
	expect.Error(t, p.TryPlan(tableT), fault.Unsupported, "only some of their row ids")
}
