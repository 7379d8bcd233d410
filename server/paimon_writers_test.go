package server

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestPaimonBucketsThatTheWriterHashedItsOwnWay(t *testing.T) {
	schema := rows.Schema(rows.Field("k", longType), rows.Field("v", textType))
	// The bounds of some of these tables lie, by chance, where Java would put them.
	for seed := range uint64(24) {
		random, buckets := rand.New(rand.NewPCG(seed, 0)), 2+int(seed%2)
		key := [][]string{{"k"}, {}}[seed/2%2]
		table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, key, map[string]string{"bucket": fmt.Sprint(buckets), "bucket-key": "k"})
		file := keyValues(0, 1, "a", random.Int64N(10), 10, 11, 12, 13, 14+random.Int64N(10))
		file.Bucket = random.IntN(buckets)
		table.Commit(file)
		p := serve(t, table.Dir)
		wantKeyValues(t, p, tableT.with("filter", "k = 10"), 10, "a")
		for _, k := range []int64{11, 12, 13} {
			equal(t, fmt.Sprint("rows of key ", k, " with seed ", seed), len(p.lookup(tableT.with("on", "k"), keysOf(longType, k)).rows), 1)
		}
	}
}

func TestPaimonTextBoundsThatTheWriterCut(t *testing.T) {
	table := keyValueTable(t, textType, "")
	file := keyValues(0, 1, "abcdef", 1)
	file.Recorded = keyValues(0, 1, "abc", 1).Rows
	table.Commit(file)
	wantKeyValues(t, serve(t, table.Dir), tableT.with("filter", "v = 'abcdef'"), 1, "abcdef")
}

func TestPaimonListaggFollowsTheRelease(t *testing.T) {
	const all, nonEmpty, nonBlank = "a,, ,b", "a, ,b", "a,b"
	write := func(marks map[string]any, history ...any) string {
		table := keyValueTable(t, textType, aggregating+"listagg")
		table.Marks = marks
		commitHistory(table, history...)
		return table.Dir
	}
	by := func(release string) request {
		return tableT.with("options", map[string]string{"paimon.release": release})
	}
	wantKeyValues(t, serve(t, write(map[string]any{"logOffsets": map[string]any{}}, "a", "", " ", "b")), tableT, 1, all)
	wantKeyValues(t, serve(t, write(map[string]any{"uuid": "1"}, "a", "", " ", "b")), tableT, 1, nonBlank)
	wantKeyValues(t, serve(t, write(nil, "a", nil, "b")), tableT, 1, "a,b")

	untold := write(nil, "a", "", " ", "b")
	p := serve(t, untold)
	wantError(t, p.readError(tableT), codes.Unimplemented, "paimon.release")
	wantError(t, p.tryPlan(by("old")), codes.InvalidArgument, "paimon.release")
	for release, want := range map[string]string{"0.9": all, "1.3.1": all, "1.4": nonEmpty, "2.0": nonBlank} {
		wantKeyValues(t, p, by(release), 1, want)
	}
	wantKeyValues(t, serveConfig(t, Config{Tables: []string{untold}, TableOptions: []string{"paimon.release=1.0"}}), tableT, 1, all)
}

func TestPaimonDataEvolution(t *testing.T) {
	names := []string{"id", "n", "m"}
	schema := rows.Schema(rows.Field("id", longType), rows.Field("n", longType), rows.Field("m", longType))
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, []string{},
			map[string]string{"bucket": "-1", "row-tracking.enabled": "true", "data-evolution.enabled": "true", "deletion-vectors.enabled": "true"})
		p := serve(t, table.Dir)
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
				p.createIndex(tableT.with("on", "id"))
			}
			p.checkEvolved(live, 10*commit)
			if commit >= 2 {
				p.syncIndex(tableT.with("on", "id"))
				p.checkEvolved(live, 10*commit)
			}
		}
	}
}

// checkEvolved reads, filters and looks up a table whose ids are under newest and ten.
func (p *peer) checkEvolved(live []rows.Row, newest int64) {
	p.t.Helper()
	rows.Same(p.t, "all rows", p.read(tableT).rows, live)
	isNew := func(value any) bool { return value != nil && value.(int64) >= newest }
	for filter, passes := range map[string]func(rows.Row) bool{
		fmt.Sprint("n >= ", newest):                        func(row rows.Row) bool { return isNew(row["n"]) },
		fmt.Sprint("m IS NULL OR id >= ", newest):          func(row rows.Row) bool { return row["m"] == nil || isNew(row["id"]) },
		fmt.Sprint("id < ", newest, " AND m IS NOT NULL "): func(row rows.Row) bool { return row["id"] != nil && !isNew(row["id"]) && row["m"] != nil },
	} {
		rows.Same(p.t, filter, p.read(tableT.with("filter", filter)).rows, rows.Where(live, passes))
	}
	var keys []any
	for id := range newest + 10 {
		keys = append(keys, id)
	}
	var found []rows.Row
	for _, match := range p.lookup(tableT.with("on", "id").with("columns", []string{"*"}), keysOf(longType, keys...)).rows {
		found = append(found, match["row"].(rows.Row))
	}
	rows.Same(p.t, "lookup", found, rows.Where(live, func(row rows.Row) bool { return row["id"] != nil }))
}

func TestPaimonIndexOutlastsUpdatesOfOtherColumns(t *testing.T) {
	table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), rows.Schema(rows.Field("k", longType), rows.Field("v", textType)), []string{},
		map[string]string{"bucket": "-1", "data-evolution.enabled": "true"})
	commit := func(file tables.PaimonFile, firstRowID int64, columns ...string) {
		file.FirstRowID, file.Columns = &firstRowID, columns
		table.Commit(file)
	}
	commit(keyValues(0, 1, "old", 1, 2), 0)
	p := serve(t, table.Dir)
	p.createIndex(tableT.with("on", "k"))
	commit(keyValues(0, 2, "new", 1, 2), 0, "v")
	got := p.lookup(tableT.with("on", "k").with("columns", []string{"v"}).with("require_index", true), keysOf(longType, int64(2)))
	equal(t, "the row", got.rows[0]["row"], rows.Row{"v": "new"})

	commit(keyValues(0, 3, "astride", 1, 2), 1, "v")
	wantError(t, p.tryPlan(tableT), codes.Unimplemented, "only some of their row ids")
}

func TestPaimonUpdateFileOfAnotherTableNeedsItsGrant(t *testing.T) {
	root := t.TempDir()
	for _, dir := range []string{"sales/t", "hr/salaries"} {
		table := tables.NewPaimon(t, filepath.Join(root, dir), rows.Schema(rows.Field("k", longType), rows.Field("v", textType)), []string{},
			map[string]string{"bucket": "-1", "data-evolution.enabled": "true"})
		first, update := keyValues(0, 1, "old", 1), keyValues(0, 2, "new", 1)
		first.FirstRowID, update.FirstRowID, update.Columns = new(int64(0)), new(int64(0)), []string{"v"}
		table.Commit(first, update)
	}
	const update = "/bucket-0/data-1.parquet"
	symlink(t, root+"/hr/salaries"+update, removed(t, root+"/sales/t"+update))
	p := serveSales(t, Config{Tables: []string{root}})
	wantError(t, p.as("ann").readError(named("sales.t")), codes.PermissionDenied)
	wantKeyValues(t, p.as("both"), named("sales.t"), 1, "new")
}
