package runs_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/merge/runs"
)

// keyColumn lists values in Java's order, so that a key can be a list of indexes, which sort as it does.
type keyColumn struct {
	of     arrow.DataType
	values []any
}

var keyColumns = []keyColumn{
	{arrow.FixedWidthTypes.Boolean, []any{false, true}},
	{arrow.PrimitiveTypes.Int8, []any{-128, -1, 0, 1, 127}},
	{arrow.PrimitiveTypes.Int16, []any{-32768, -256, -1, 0, 255, 256}},
	{arrow.PrimitiveTypes.Int32, []any{math.MinInt32, -1, 0, 1, 1 << 16, math.MaxInt32}},
	{arrow.PrimitiveTypes.Int64, []any{int64(math.MinInt64), int64(-1), int64(0), int64(1), int64(1 << 32), int64(math.MaxInt64)}},
	{arrow.PrimitiveTypes.Float32, []any{math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN()}},
	{arrow.PrimitiveTypes.Float64, []any{-2, -1, math.Copysign(0, -1), 0, 1e-300, math.NaN()}},
	{&arrow.Decimal128Type{Precision: 30}, []any{"-100000000000000000000", "-1", "0", "10000000000000000000", "100000000000000000000"}},
	{arrow.BinaryTypes.Binary, []any{"", "\x00", "\x00\x00", "\x00\xff", "a", "a\x00", "ab", "\x7f", "\x80", "\xff"}},
	{arrow.BinaryTypes.String, []any{"1234567", "1234567\x00", "12345678", "123456789", "12345678a", "12345678b and more", "2"}},
}

func vectorOf(of arrow.DataType, values []any) *column.Vector {
	var all []rows.Row
	for _, value := range values {
		all = append(all, rows.Row{"v": value})
	}
	return column.FromArray(rows.ToBatch(rows.Schema(rows.Field("v", of)), all).Column(0))
}

type keyed struct {
	key      []int
	sequence int64
	run, row int
}

func compareKeys(a, b keyed) int { return slices.Compare(a.key, b.key) }

// batchesOf cuts a run into batches of random sizes.
func batchesOf(r *rand.Rand, columns []keyColumn, run []keyed) func() (*runs.Batch, error) {
	var checker runs.KeyChecker
	most := 1 + r.IntN(40)
	return func() (*runs.Batch, error) {
		records := run[:min(1+r.IntN(most), len(run))]
		if run = run[len(records):]; len(records) == 0 {
			return nil, nil
		}
		b := &runs.Batch{Part: records[0].run, Kinds: make([]runs.RowKind, len(records))}
		for _, record := range records {
			b.Rows, b.Sequences = append(b.Rows, uint32(record.row)), append(b.Sequences, record.sequence)
		}
		for c, col := range columns {
			var values []any
			for _, record := range records {
				values = append(values, col.values[record.key[c]])
			}
			b.Keys = append(b.Keys, vectorOf(col.of, values))
		}
		return b, checker.Ready(b)
	}
}

func TestRunsKeepTheLastRecordOfKeysOfAnyType(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := make([]keyColumn, 1+r.IntN(3))
		for c := range columns {
			columns[c] = keyColumns[r.IntN(len(keyColumns))]
		}
		var all []keyed
		var got, want []string
		m := runs.Runs{Engine: &runs.Engine{}, Done: func(b *runs.Batch) {
			for _, at := range b.Live {
				got = append(got, fmt.Sprint(b.Part, b.Rows[at]))
			}
		}}
		for number := range 1 + r.IntN(9) {
			run := make([]keyed, r.IntN(40))
			for i := range run {
				run[i] = keyed{sequence: r.Int64N(5) - 2, run: number}
				for _, col := range columns {
					run[i].key = append(run[i].key, r.IntN(len(col.values)))
				}
			}
			slices.SortFunc(run, compareKeys)
			run = slices.CompactFunc(run, func(a, b keyed) bool { return compareKeys(a, b) == 0 })
			for i := range run {
				run[i].row = i
			}
			all, m.Next = append(all, run...), append(m.Next, batchesOf(r, columns, run))
		}
		slices.SortFunc(all, func(a, b keyed) int {
			return cmp.Or(compareKeys(a, b), cmp.Compare(a.sequence, b.sequence), a.run-b.run)
		})
		for i, record := range all {
			if i == len(all)-1 || compareKeys(record, all[i+1]) != 0 {
				want = append(want, fmt.Sprint(record.run, record.row))
			}
		}
		err := m.Merge()
		slices.Sort(got)
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %q and error %v, want %q", seed, got, err, want)
		}
	}
}

func TestKeysMustAscendWithinAndAcrossBatches(t *testing.T) {
	for _, col := range keyColumns {
		for _, keys := range [][]int{{0, 1, 0}, {0, 1, 1}} {
			for seed := range uint64(30) {
				var run []keyed
				for row, key := range keys {
					run = append(run, keyed{key: []int{key}, row: row})
				}
				next := batchesOf(rand.New(rand.NewPCG(seed, 0)), []keyColumn{col}, run)
				m := runs.Runs{Engine: &runs.Engine{}, Done: func(*runs.Batch) {}, Next: []func() (*runs.Batch, error){next}}
				if err := m.Merge(); err == nil || !strings.Contains(err.Error(), "row 2") {
					t.Fatalf("%s, keys %v: got error %v", col.of, keys, err)
				}
			}
		}
	}
}
