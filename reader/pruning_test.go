package reader_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestBloomFiltersSkipRowGroupsOfPlainParquet(t *testing.T) {
	const groups, groupRows = 8, 1000
	schema := rows.Schema(rows.Field("id", rows.Text), rows.Field("n", arrow.PrimitiveTypes.Int16))
	var all []rows.Row
	for i := range groups * groupRows {
		n := i%groupRows*groups + i/groupRows // so that each group spans all values
		all = append(all, rows.Row{"id": fmt.Sprintf("%040d", n), "n": int64(n - 4000)})
	}
	var file bytes.Buffer
	w, err := pqarrow.NewFileWriter(schema, &file, parquet.NewWriterProperties(
		parquet.WithMaxRowGroupLength(groupRows), parquet.WithDictionaryDefault(false),
		parquet.WithBloomFilterEnabled(true), parquet.WithBloomFilterNDV(groupRows), parquet.WithBloomFilterFPP(1e-5),
	), pqarrow.DefaultWriterProps())
	expect.NoError(t, err)
	expect.NoError(t, w.Write(rows.ToBatch(schema, all)))
	expect.NoError(t, w.Close())
	root := t.TempDir()
	tables.WriteFile(t, filepath.Join(root, "t", "f.parquet"), file.Bytes())

	j := &enginetest.JavaTable{Harness: enginetest.Start(t, root), Schema: schema, Rows: all}
	for name, width := range map[string]int{"id": 44, "n": 4} {
		for i := 0; i < len(all); i += 397 {
			j.CheckKey(tableT, rows.Pick(all[i], name))
		}
		keys := sample.Keys(j.Field(name).Type, all[2500][name])
		expect.Eventually(t, "a lookup reads one row group", func() bool {
			a := j.Lookup(tableT.With("on", name), keys)
			return len(a.Rows) == 1 && a.Stats.BytesRead < 2*groupRows*width
		})
	}
}

func TestStatisticsSkipData(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "t")
	all := tables.WriteParquet(t, filepath.Join(dir, "0.parquet"), sample.Schema, sample.Items(0, 4000, 1), tables.Layout{GroupRows: 400})
	p := enginetest.Start(t, dir, enginetest.NoCache)
	whole := p.CheckRead(tableT, all).Stats
	expect.Equal(t, "files read", whole.DataFilesRead, 1)
	few := p.CheckRead(tableT.With("filter", "size BETWEEN 1210 AND 1219"), all[1210:1220]).Stats
	none := p.CheckRead(tableT.With("filter", "size < 0"), nil).Stats
	if none.BytesRead >= few.BytesRead || few.BytesRead-none.BytesRead > whole.BytesRead/4 {
		t.Errorf("all rows read %d bytes, ten read %d and none %d", whole.BytesRead, few.BytesRead, none.BytesRead)
	}
}

func TestPartitionsAndIndexesSkipFiles(t *testing.T) {
	h := sample.NewHudi(t, 9)
	first := h.Begin().Base("a/g", sample.Items(0, 10, 1)).Base("b/g", sample.Items(10, 20, 1)).Base("c/g", sample.Items(20, 30, 1)).Commit()
	log := h.Begin().Log("b/g", sample.Upserts(30, 33, 2)).Commit().Files()[0]
	base, all := first.Files()[1], h.Snapshot(tables.Latest)
	p := enginetest.Start(t, h.Dir, enginetest.NoCache)

	inB := tableT.With("filter", "part = 'b'")
	s := p.CheckRead(inB, all[10:23]).Stats
	expect.Equal(t, "files read and access", []any{s.DataFilesRead, s.Access}, []any{2, enginetest.Access{Scan: 1}})
	explained := p.Explain(inB)
	expect.Equal(t, "version", explained.Version, s.Version)
	expect.Equal(t, "splits", explained.Splits, []enginetest.Split{{Files: []string{base, log}, Access: "scan"}})
	_, tickets := p.Plan(tableT.With("filter", "part = 'z'"))
	expect.Equal(t, "endpoints with no partition left", len(tickets), 0)
	p.CheckRead(tableT.With("filter", "part = 'z'"), nil)

	p.CreateIndex(tableT)
	byKey := tableT.With("filter", "id IN ('k00011', 'k00012', 'k00017', 'k00031')")
	s = p.CheckRead(byKey, []rows.Row{all[11], all[12], all[17], all[21]}).Stats
	expect.Equal(t, "files read and access", []any{s.DataFilesRead, s.Access}, []any{2, enginetest.Access{Index: 3}})
	split := p.Explain(byKey).Splits[1]
	expect.Equal(t, "access", split.Access, "index")
	expect.Equal(t, "ranges", split.Ranges, map[string][][2]int64{base: {{1, 2}, {7, 7}}, log: {{1, 1}}})
	expect.Equal(t, "access when asked to scan", p.Explain(byKey.With("access", "scan")).Splits[1].Access, "scan")
}
