package iceberg

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakeflight/lakeflight/internal/column"
	"github.com/lakeflight/lakeflight/internal/expr"
	"github.com/lakeflight/lakeflight/internal/limits"
	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

// unpruned returns the parts that the manifests leave for a filter, or for some keys of the column c.
func unpruned(t *testing.T, w *tables.Iceberg, filter string, keys ...int64) []int {
	t.Helper()
	env := fake.Env(t, 16<<20)
	table, err := load(t.Context(), env, inFolder(env, storage.Local(w.Dir), false, nil), nil)
	if err != nil {
		t.Fatal(err)
	}
	snapshot, err := table.Plan(t.Context(), plan.View{})
	if err != nil {
		t.Fatal(err)
	}
	wanted := plan.Wanted{Keys: func([]string, int) []*column.Vector {
		v := column.New(arrow.PrimitiveTypes.Int64)
		copy(column.Extend[int64](v, len(keys)), keys)
		return []*column.Vector{v}
	}}
	if filter != "" {
		parsed, err := expr.ParseAll(arrow.NewSchema(snapshot.Fields, nil), expr.LimitsOf(limits.Defaults()), filter)
		if err != nil {
			t.Fatal(err)
		}
		wanted.Filters = []*expr.Filter{parsed}
	}
	parts := make([]int, len(snapshot.Parts))
	for i := range parts {
		parts[i] = i
	}
	if parts, err = snapshot.Native.Prune(t.Context(), parts, wanted); err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestBoundsThatTheWriterCutOrRounded(t *testing.T) {
	number := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	for _, c := range []struct {
		typ           string
		bound         []byte
		kept, dropped string
	}{
		{"timestamp", number(1_123_000), "c = TIMESTAMP '1970-01-01 00:00:01.123999'", "c = TIMESTAMP '1970-01-01 00:00:01.124'"},
		{"timestamp", number(1_123_000), "c = TIMESTAMP '1970-01-01 00:00:01.1225'", "c = TIMESTAMP '1970-01-01 00:00:01.122'"},
		{"timestamp", number(-1_000_000), "c = TIMESTAMP '1969-12-31 23:59:58.5'", "c = TIMESTAMP '1970-01-01 00:00:00'"},
		{"timestamp", number(1_123_456), "c = TIMESTAMP '1970-01-01 00:00:01.123456'", "c > TIMESTAMP '1970-01-01 00:00:01.123456'"},
		{"timestamp_ns", number(1_123_456_000), "c = TIMESTAMP '1970-01-01 00:00:01.123456789'", "c = TIMESTAMP '1970-01-01 00:00:01.123457'"},
		{"string", []byte("abc"), "c = 'abc😀'", "c = 'abd'"},
		{"decimal(20,0)", binary.BigEndian.AppendUint64(nil, 1<<60), "c = 1152921504606847000", "c = 1152921504606946976"},
	} {
		w := tables.NewIceberg(t, t.TempDir(), tables.IcebergColumn{ID: 1, Name: "id", Type: "long"}, tables.IcebergColumn{ID: 2, Name: "c", Type: c.typ})
		bounds := []any{map[string]any{"key": 2, "value": c.bound}}
		w.Commit(tables.IcebergFile{Rows: []rows.Row{{"id": int64(1)}}, NoStatistics: true, Entry: map[string]any{"lower_bounds": bounds, "upper_bounds": bounds}})
		if len(unpruned(t, w, c.kept)) != 1 || len(unpruned(t, w, c.dropped)) != 0 {
			t.Errorf("%s: want the file for %s, and not for %s", c.typ, c.kept, c.dropped)
		}
	}
}

func TestPartitionsThatTheWriterComputedItsOwnWay(t *testing.T) {
	write := func(transform string, partition func(id int64) int64) (*tables.Iceberg, []int64) {
		w := tables.NewIceberg(t, t.TempDir(), tables.IcebergColumn{ID: 1, Name: "c", Type: "long"})
		w.Transform, w.Source = transform, 1
		var order []int64
		held := map[int64][]rows.Row{}
		for id := range int64(40) {
			if held[partition(id)] == nil {
				order = append(order, partition(id))
			}
			held[partition(id)] = append(held[partition(id)], rows.Row{"c": id})
		}
		for _, p := range order {
			w.Commit(tables.IcebergFile{Rows: held[p], Partition: p})
		}
		return w, order
	}
	modulo := func(id int64) int64 { return id % 4 }
	w, order := write("bucket[4]", modulo)
	for id := range int64(40) {
		if !slices.Contains(unpruned(t, w, "", id), slices.Index(order, modulo(id))) {
			t.Errorf("the file of %d is pruned", id)
		}
	}
	w, _ = write("bucket[4]", func(id int64) int64 {
		hash, _ := bucketHash(integerRange(arrow.PrimitiveTypes.Int64, id, id), 0)
		return hash % 4
	})
	if got := unpruned(t, w, "", 20); len(got) != 1 {
		t.Errorf("buckets by the specification's hash leave the files %v", got)
	}
	w, _ = write("truncate[10]", func(id int64) int64 { return id / 10 })
	if got := unpruned(t, w, "c = 25"); !slices.Equal(got, []int{2}) {
		t.Errorf("quotients in the place of truncated values leave the files %v", got)
	}
}
