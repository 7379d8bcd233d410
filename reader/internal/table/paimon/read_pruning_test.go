package paimon_test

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

// openPaimon serves a Java-written table, of which no data file has been read.
func openPaimon(t *testing.T, name string) *enginetest.JavaTable {
	t.Helper()
	dir := sample.Testdata("paimon", name)
	j := &enginetest.JavaTable{Harness: enginetest.Start(t, "t="+filepath.Join(dir, "table"))}
	j.Schema, j.Rows = tables.ReadParquet(t, filepath.Join(dir, "rows0.parquet"))
	j.Files = j.Explain(tableT)
	return j
}

func TestPaimonKeyOpensOnlyItsBucket(t *testing.T) {
	for name, on := range map[string][]string{
		"bucket_fixed": {"id"}, "bucket_mod": {"id"}, "bucket_postponed": {"id"}, "bucket_rescaled": {"part", "id"}, "append_bucketed": {"part", "id"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := openPaimon(t, name)
			for i, row := range all.Get(tableT.With("columns", []string{"*", "_file"})).Rows {
				key, bucket := rows.Pick(row, on...), filepath.Dir(row["_file"].(string))
				elsewhere := func(file string) bool { return filepath.Dir(file) != bucket }
				for _, split := range all.Explain(tableT.With("filter", all.Filter(key))).Splits {
					if slices.ContainsFunc(split.Files, elsewhere) {
						t.Errorf("%v is in %s, and is sought in %s", key, bucket, split.Files)
					}
				}
				if i%10 != 0 {
					continue
				}
				files := 0
				for _, split := range all.Files.Splits {
					files += len(slices.DeleteFunc(slices.Clone(split.Files), elsewhere))
				}
				for _, call := range []func(*enginetest.JavaTable, enginetest.Request, rows.Row) enginetest.Stats{(*enginetest.JavaTable).CheckKey, (*enginetest.JavaTable).CheckFilter} {
					if s := call(openPaimon(t, name), tableT, key); s.DataFilesRead == 0 || s.DataFilesRead > files {
						t.Errorf("%v: read %d files, and its bucket has %d", key, s.DataFilesRead, files)
					}
				}
			}
		})
	}
}

func TestPaimonManifestsSpareFilesFromBeingOpened(t *testing.T) {
	table := sample.NewLedger(t, nil)
	for first := 0; first < 100; first += 20 {
		table.Commit(sample.LedgerFile(first, first+10, 1))
	}
	table.Commit(sample.LedgerFile(85, 88, 2))
	for _, c := range []struct {
		filter string
		want   []rows.Row
		files  int
	}{
		{"id = 25", sample.Ledger(25, 26, 1), 1},
		{"id IN (15, 35, 200)", nil, 0},
		{"id IN (9, 15, 60)", slices.Concat(sample.Ledger(9, 10, 1), sample.Ledger(60, 61, 1)), 2},
		{"id > 9 AND id < 40", sample.Ledger(20, 30, 1), 1},
		{"amount BETWEEN 1040 AND 1059", sample.Ledger(40, 50, 1), 1},
		{"amount IS NULL", nil, 0},
		// The newer file has no such amount, and still replaces the row that has.
		{"amount = 1086", nil, 2},
		{"amount = 2086", sample.Ledger(86, 87, 2), 2},
	} {
		a := enginetest.Start(t, "t="+table.Dir).Get(tableT.With("filter", c.filter))
		rows.Same(t, c.filter, a.Rows, c.want)
		expect.Equal(t, c.filter+": files read", a.Stats.DataFilesRead, c.files)
	}
	// So many keys are not placed one by one.
	absent := make([]any, 5000)
	for i := range absent {
		absent[i] = int64(100 + i)
	}
	for _, more := range [][]any{nil, absent} {
		a := enginetest.Start(t, "t="+table.Dir).Lookup(tableT, sample.Keys(rows.Long, append(more, int64(15), int64(29), nil)...))
		expect.Equal(t, "rows found and files read", fmt.Sprint(len(a.Rows), a.Stats.DataFilesRead), "1 1")
	}
}

func TestPaimonFoldedValuesAreNotPrunedByStatistics(t *testing.T) {
	table := sample.NewLedger(t, map[string]string{"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"})
	table.Commit(sample.LedgerFile(0, 1, 1))
	table.Commit(sample.LedgerFile(0, 1, 2))
	p := enginetest.Start(t, "t="+table.Dir)
	rows.Same(t, "the sum", p.Get(tableT.With("filter", "amount = 3000")).Rows, sample.Ledger(0, 1, 3))
	expect.Equal(t, "rows found by the sum", len(p.Lookup(tableT.With("on", "amount"), sample.Keys(rows.Long, int64(3000))).Rows), 1)
}

func TestPaimonStatisticsOfAnyTypeLoseNoRow(t *testing.T) {
	for _, name := range []string{"types_parquet", "types_orc", "types_avro", "evolve_columns", "evolve_casts", "partition_cast_names"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := openPaimon(t, name)
			for _, field := range j.Schema.Fields() {
				nulls := j.Get(tableT.With("filter", fmt.Sprintf("%q IS NULL", field.Name), "columns", []string{field.Name})).Rows
				expect.Equal(t, "nulls in "+field.Name, len(nulls), len(rows.Where(j.Rows, func(row rows.Row) bool { return row[field.Name] == nil })))
				if arrow.IsNested(field.Type.ID()) || arrow.IsFloating(field.Type.ID()) {
					continue
				}
				for _, key := range j.Keys(field.Name) {
					found := j.Lookup(tableT.With("on", field.Name), rows.ToBatch(rows.Schema(field), []rows.Row{key})).Rows
					expect.Equal(t, "rows with "+rows.Format(key), len(found), len(j.Having(key)))
				}
			}
		})
	}
}
