package paimon_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/engine/enginetest"
	"github.com/lakeflight/lakeflight/internal/fault"
	"github.com/lakeflight/lakeflight/internal/testkit/expect"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/sample"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// retraction is a value that a delete record carries.
type retraction struct{ value any }

// commitHistory gives key 1 some values in turn, each in a file of its own.
func commitHistory(table *tables.Paimon, values ...any) {
	var files []tables.PaimonFile
	for i, value := range values {
		file := sample.KeyValues(len(values)-i, int64(i), value, 1)
		if r, ok := value.(retraction); ok {
			file.Rows[0]["v"], file.Rows[0][tables.KindField] = r.value, int64(3)
		}
		files = append(files, file)
	}
	table.Commit(files...)
}

func TestPaimonUpsertShowsOnlyTheNewVersion(t *testing.T) {
	table := sample.KeyValueTable(t, rows.Text, "")
	table.Commit(sample.KeyValues(0, 1, "old", 1, 2))
	table.Commit(sample.KeyValues(0, 2, "new", 2, 3))
	p := enginetest.Start(t, table.Dir)
	p.WantKeyValues(tableT, 1, "old", 2, "new", 3, "new")
	p.WantKeyValues(tableT.With("filter", "v = 'old'"), 1, "old")
	p.WantKeyValues(tableT.With("filter", "v = 'old' AND k = 2"))
}

func TestPaimonKeysCompareInTheirDeclaredOrder(t *testing.T) {
	schema := rows.Schema(rows.Field("a", rows.Long), rows.Field("b", rows.Text), rows.Field("v", rows.Long))
	table := tables.NewPaimon(t, filepath.Join(t.TempDir(), "t"), schema, []string{"b", "a"}, nil)
	row := func(a int64, b string, v int64) rows.Row {
		return rows.Row{"a": a, "b": b, "v": v, tables.SequenceField: v}
	}
	table.Commit(tables.PaimonFile{Rows: []rows.Row{row(3, "x", 1), row(2, "y", 1), row(1, "z", 1)}})
	table.Commit(tables.PaimonFile{Rows: []rows.Row{row(2, "y", 2), row(1, "z", 2)}})
	want := rows.Project([]rows.Row{row(3, "x", 1), row(2, "y", 2), row(1, "z", 2)}, "a", "b", "v")
	rows.Same(t, "rows", enginetest.Start(t, table.Dir).Get(tableT).Rows, want)
}

// Files written before deletion vectors were switched on overlap, and no vector says so.
func TestPaimonDeletionVectorOptionDoesNotExcuseMerging(t *testing.T) {
	table := sample.KeyValueTable(t, rows.Text, "deletion-vectors.enabled=true deletion-vectors.merge-on-read=true")
	table.Commit(sample.KeyValues(5, 1, "old", 1, 2), sample.KeyValues(0, 2, "new", 2, 3))
	enginetest.Start(t, table.Dir).WantKeyValues(tableT, 1, "old", 2, "new", 3, "new")
}

func TestPaimonUnsortedRunIsDamage(t *testing.T) {
	for name, keys := range map[string][]int64{"descending": {1, 5, 3, 7}, "repeated": {1, 3, 3, 7}} {
		for _, batchRows := range []int{1, 2, 100} {
			t.Run(fmt.Sprint(name, batchRows), func(t *testing.T) {
				table := sample.KeyValueTable(t, rows.Text, "")
				table.Commit(sample.KeyValues(0, 1, "old", 1, 3, 5), sample.KeyValues(0, 2, "new", keys...))
				p := enginetest.Start(t, table.Dir, enginetest.Settings{Workers: 2, BatchRows: batchRows, MinShare: 1, Cache: 1 << 20, Budget: 1 << 20}.Apply)
				_, err := p.TryGet(tableT.String())
				expect.Error(t, err, fault.Corrupt, "data-1.parquet", "the key of row 2")
			})
		}
	}
}

func TestPaimonDamagedRecordsAndVectors(t *testing.T) {
	for mention, damage := range map[string]func(*tables.PaimonFile){
		"row 1 is of no known kind": func(f *tables.PaimonFile) { f.Rows[1][tables.KindField] = int64(4) },
		"names row 2":               func(f *tables.PaimonFile) { f.Deleted = []uint32{0, 2} },
	} {
		table, file := sample.KeyValueTable(t, rows.Text, "deletion-vectors.enabled=true deletion-vectors.merge-on-read=true"), sample.KeyValues(0, 2, "new", 1, 2)
		damage(&file)
		table.Commit(sample.KeyValues(0, 1, "old", 1, 2), file)
		_, err := enginetest.Start(t, table.Dir).TryGet(tableT.String())
		expect.Error(t, err, fault.Corrupt, "data-1.parquet", mention)
	}
}

const aggregating = "merge-engine=aggregation fields.v.aggregate-function="

func decimalType(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func TestPaimonFunctionsAtTheirEdges(t *testing.T) {
	nines := strings.Repeat("9", 38)
	for i, c := range []struct {
		function string
		of       arrow.DataType
		history  []any
		want     any
	}{
		{"sum", arrow.PrimitiveTypes.Int8, []any{100, 27, -127, -128}, int64(-128)},
		{"sum", arrow.PrimitiveTypes.Float32, []any{1 << 24, 1, 1}, float64(1 << 24)},
		{"sum", decimalType(10, 2), []any{retraction{"1.25"}, nil, "0.50"}, "-0.75"},
		{"sum", decimalType(38, 0), []any{nines, nines}, nil},
		{"sum", decimalType(38, 0), []any{"-" + nines, "-1", "7"}, "7"},
		{"product", decimalType(5, 2), []any{"-0.15", "0.30"}, "-0.05"},
		{"product", decimalType(5, 2), []any{"100.00", "10.00"}, nil},
		{"product", decimalType(5, 2), []any{"1.00", retraction{"8.00"}}, "0.13"},
		{"product", rows.Long, []any{retraction{int64(0)}, int64(-7), retraction{int64(2)}}, int64(-3)},
		{"max", decimalType(30, 1), []any{"-2.0", "10000000000000000000000.0", "3.0"}, "10000000000000000000000.0"},
		{"min", arrow.BinaryTypes.Binary, []any{"\xff", "a\x80", "a\x7f"}, "a\x7f"},
		{"listagg", rows.Text, []any{"\u2003\x1f", "\u00a0", "\t", "a"}, "\u00a0,a"},
		{"listagg fields.v.distinct=true fields.v.list-agg-delimiter=", rows.Text, []any{"a b", "b c"}, "a bc"},
		{"first_not_null_value", rows.Text, []any{nil, "a", "b"}, "a"},
		{"listagg", rows.Text, []any{" "}, " "}, // no function sees a lone record
	} {
		t.Run(fmt.Sprint(i, c.function), func(t *testing.T) {
			table := sample.KeyValueTable(t, c.of, aggregating+c.function)
			commitHistory(table, c.history...)
			enginetest.Start(t, table.Dir).WantKeyValues(tableT, 1, c.want)
		})
	}
}

func TestPaimonMergesThatJavaFailsOn(t *testing.T) {
	const least, greatest, one = int64(math.MinInt64), int64(math.MaxInt64), int64(1)
	for i, c := range []struct {
		options string
		of      arrow.DataType
		history []any
		mention string
	}{
		{"merge-engine=first-row", rows.Long, []any{one, retraction{one}}, "ignore-delete is off"},
		{"merge-engine=partial-update", rows.Long, []any{one, retraction{one}, one}, "remove-record-on-delete"},
		{aggregating + "max", rows.Long, []any{one, retraction{nil}}, "fields.v.ignore-retract"},
		{aggregating + "listagg", rows.Text, []any{"a", retraction{"a"}}, "fields.v.ignore-retract"},
		{aggregating + "sum", arrow.PrimitiveTypes.Int16, []any{32767, 1, -1}, "sum overflows int16"},
		{aggregating + "sum", rows.Long, []any{greatest, one}, "sum overflows int64"},
		{aggregating + "sum", rows.Long, []any{retraction{least}, nil}, "sum overflows int64"},
		{aggregating + "product", rows.Long, []any{-one, least}, "product overflows int64"},
		{aggregating + "product", rows.Long, []any{one << 32, one << 32}, "product overflows int64"},
		{aggregating + "product", rows.Long, []any{least, retraction{-one}}, "product overflows int64"},
		{aggregating + "product", rows.Long, []any{one, retraction{int64(0)}}, "divides by zero"},
		{aggregating + "product", decimalType(5, 2), []any{"1.00", retraction{"3.00"}}, "no end to its digits"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			table := sample.KeyValueTable(t, c.of, c.options)
			commitHistory(table, c.history...)
			_, err := enginetest.Start(t, table.Dir).TryGet(tableT.String())
			expect.Error(t, err, fault.Unsupported, c.mention, "Paimon's own reader fails")
		})
	}
}

func TestPaimonSumPastItsPrecisionIsRefusedUnlessItComesBack(t *testing.T) {
	table := sample.KeyValueTable(t, decimalType(4, 2), aggregating+"sum")
	commitHistory(table, "99.00", "2.00")
	_, err := enginetest.Start(t, table.Dir).TryGet(tableT.String())
	expect.Error(t, err, fault.Unsupported, "101.00 has more digits")
	table.Commit(sample.KeyValues(0, 9, "-3.00", 1))
	enginetest.Start(t, table.Dir).WantKeyValues(tableT, 1, "98.00")
}

func TestPaimonMergeOptionsAreRefusedByName(t *testing.T) {
	for _, options := range []string{
		"merge-engine=newest",
		"sequence.field=absent",
		"sequence.field=v sequence.field.sort-order=sideways",
		"ignore-delete=perhaps",
		aggregating + "rbm32",
		aggregating + "sum",
		aggregating + "collect fields.v.distinct=true",
		"merge-engine=aggregation fields.default-aggregate-function=hll_sketch",
		"merge-engine=partial-update fields.v.aggregate-function=last_value",
		"merge-engine=partial-update fields.k.sequence-group=v",
		"merge-engine=partial-update partial-update.remove-record-on-sequence-group=v",
		"merge-engine=partial-update ignore-delete=true partial-update.remove-record-on-delete=true",
	} {
		t.Run(options, func(t *testing.T) {
			table := sample.KeyValueTable(t, arrow.ListOf(rows.Long), options)
			if strings.HasPrefix(options, "sequence.field=v") {
				table = sample.KeyValueTable(t, rows.Long, options)
			}
			commitHistory(table, nil, nil)
			expect.Error(t, enginetest.Start(t, table.Dir).TryPlan(tableT), fault.Unsupported, options[strings.LastIndex(options, " ")+1:])
		})
	}
}

func TestPaimonFoldedValueIsFoundThoughNoRecordHasIt(t *testing.T) {
	table := sample.KeyValueTable(t, rows.Long, aggregating+"sum")
	table.Commit(sample.KeyValues(0, 1, int64(2), 1, 2), sample.KeyValues(0, 2, int64(3), 2, 3))
	p := enginetest.Start(t, table.Dir)
	c := enginetest.LookupCase{On: []arrow.Field{rows.Field("v", rows.Long)}, Columns: []string{"k"}, Batches: [][]rows.Row{{{"v": int64(5)}, {"v": int64(2)}}}}
	for _, indexed := range []bool{false, true} {
		if indexed {
			p.CreateIndex(tableT.With("on", "v"))
		}
		p.WantKeyValues(tableT.With("filter", "v = 5"), 2, int64(5))
		p.WantKeyValues(tableT.With("filter", "v > 3"), 2, int64(5))
		p.WantKeyValues(tableT.With("filter", "v = 3"), 3, int64(3))
		expect.Equal(t, "rows found", len(p.CheckLookup(tableT, c, table.Rows())[0].Rows), 2)
	}
}
