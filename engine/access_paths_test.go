package engine_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
	"github.com/lakeflight/lakeflight/internal/work"
)

func TestRequireIndex(t *testing.T) {
	f := sample.NewFolder(t, 1)
	p := enginetest.Start(t, f.Dir)
	refused := func() {
		t.Helper()
		_, err := p.TryLookup(required.With("on", "id"), sample.IDs(0, 1))
		expect.Precondition(t, err, "index required")
	}
	refused()
	p.CreateIndex(tableT.With("on", "color"))
	refused()
	p.CreateIndex(onID)
	p.CheckFolder(f, required)
	f.Add()
	refused()
	p.SyncIndex(onID)
	p.CheckFolder(f, required)
}

func TestAccessPathsAreChosenInOrder(t *testing.T) {
	j, key := enginetest.OpenJava(t, "v9_mor_indexed_upserts"), rows.Row{"id": int64(8)}
	explained := func(r enginetest.Request) (paths []string) {
		for _, split := range j.Explain(r.With("filter", "id = 8")).Splits {
			paths = append(paths, split.Access)
		}
		return slices.Compact(paths)
	}
	planned := enginetest.Start(t, "t="+j.Dir).Get(tableT.With("limit", 0)).Stats
	expect.Equal(t, "index bytes read to plan", planned.IndexBytesRead, 0)
	scanned := j.CheckKey(tableT.With("access", "scan"), key)
	expect.Equal(t, "access=scan", fmt.Sprint(scanned.Access.Scan, scanned.Access.NativeIndex, scanned.IndexBytesRead), "5 0 0")
	expect.Equal(t, "explain", fmt.Sprint(explained(tableT), explained(tableT.With("access", "scan"))), "[native_index] [scan]")

	j.CreateIndex(tableT)
	expect.Equal(t, "splits from our index", j.CheckKey(tableT, key).Access.Index, 5)
	j.CheckNarrow(j.CheckKey(trusting, key), key)
	expect.Equal(t, "explain", fmt.Sprint(explained(tableT), explained(trusting)), "[index] [native_index]")

	j.CreateIndex(tableT.With("on", "ts"))
	expect.Equal(t, "splits from our index, where the table has none", j.CheckKey(trusting, rows.Row{"ts": int64(20)}).Access.Index, 5)
	_, err := j.TryLookup(trusting.With("on", "amount", "require_index", true))
	expect.Precondition(t, err, "index required")
}

func TestNativeIndexesServeOnlyTheLatestSnapshot(t *testing.T) {
	const name = "v9_mor_indexed_upserts"
	j := enginetest.OpenJava(t, name)
	first := j.Describe().Versions[0]
	for file, r := range map[string]enginetest.Request{
		"version_" + first: trusting.With("version", first), "read_optimized": trusting.With("query_type", "read_optimized"),
	} {
		j.Schema, j.Rows = tables.ReadParquet(t, filepath.Join(enginetest.CaseDir(name), file+".parquet"))
		for _, key := range []rows.Row{{"id": int64(12)}, {"city": "city 8"}} {
			expect.Equal(t, "Java's rows", len(j.Having(key)), 1)
			expect.Equal(t, "splits from the native index", j.CheckKey(r, key).Access.NativeIndex+j.CheckFilter(r, key).Access.NativeIndex, 0)
		}
		_, err := j.TryLookup(r.With("require_index", true))
		expect.Precondition(t, err, "index required")
	}
}

func TestLargeTablesAreProvenInTheBackground(t *testing.T) {
	enginetest.WithFakeClock(t, func(t *testing.T) {
		const name = "v9_mor_indexed_upserts"
		key, large := rows.Row{"id": int64(8)}, func(env *work.Env) { env.MinShare = 1 << 10 }
		j := enginetest.OpenJava(t, name, large)
		expect.Equal(t, "splits from an unproven index", j.CheckKey(tableT, key).Access.NativeIndex, 0)
		j.Harness = enginetest.StartConfig(t, enginetest.Config{Tables: []string{"t=" + j.Dir}}, large)
		expect.Equal(t, "splits from an unproven index", j.CheckKey(tableT, key).Access.NativeIndex, 0)
		enginetest.Advance(0)
		expect.Equal(t, "splits from the proven index", j.CheckKey(tableT, key).Access.NativeIndex, 5)
	})
}
