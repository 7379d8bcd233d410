package iceberg

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/lakeflight/lakeflight/internal/plan"
	"github.com/lakeflight/lakeflight/internal/storage"
	"github.com/lakeflight/lakeflight/internal/testkit/fake"
	"github.com/lakeflight/lakeflight/internal/testkit/rows"
	"github.com/lakeflight/lakeflight/internal/testkit/tables"
)

func TestPartitionValueThatTheWriterRounded(t *testing.T) {
	counted := []any{map[string]any{"key": 2, "value": 1}}
	holding := func(value float64) map[string]any {
		bounds := []any{map[string]any{"key": 2, "value": binary.LittleEndian.AppendUint64(nil, math.Float64bits(value))}}
		return map[string]any{"value_counts": counted, "lower_bounds": bounds, "upper_bounds": bounds}
	}
	rounded := float64(float32(0.1))
	for name, c := range map[string]struct {
		partition float64
		entry     map[string]any
		believed  bool
	}{
		"bounds that differ":          {rounded, holding(0.1), false},
		"no bounds":                   {rounded, map[string]any{"value_counts": counted}, false},
		"bounds that agree":           {rounded, holding(rounded), true},
		"more digits than a float's":  {0.1, map[string]any{"value_counts": counted}, true},
		"a file that may not hold it": {rounded, nil, true},
	} {
		w := tables.NewIceberg(t, t.TempDir(), tables.IcebergColumn{ID: 1, Name: "id", Type: "long"}, tables.IcebergColumn{ID: 2, Name: "c", Type: "double"})
		w.Transform, w.Source, w.PartitionType = "identity", 2, "double"
		w.Commit(tables.IcebergFile{Rows: []rows.Row{{"id": int64(1)}}, Partition: c.partition, NoStatistics: true, Entry: c.entry})
		env := fake.Env(t, 16<<20)
		table, err := load(t.Context(), env, inFolder(env, storage.Local(w.Dir), false, nil), nil)
		if err != nil {
			t.Fatal(err)
		}
		snapshot, err := table.Plan(t.Context(), plan.View{})
		if err != nil {
			t.Fatal(err)
		}
		if believed := snapshot.Splits[0].Constants["c"] != nil; believed != c.believed {
			t.Errorf("%s: the partition's value is believed: %t", name, believed)
		}
		if !c.believed && len(unpruned(t, w, "c = 0.1")) != 1 {
			t.Errorf("%s: the file is pruned", name)
		}
	}
}
